import ParseCore

/// Something that happened, ready to be counted.
package struct Event: Sendable {
    /// The events that Belfry counts by itself.
    package enum BuiltIn: String, CaseIterable, Sendable {
        case pushSent = "$pushSent"
        case pushOpened = "$pushOpened"
        case request = "$request"
    }

    /// Stands for the names, or the values of a dimension, that came past their limit.
    package static let other = "(other)"
    /// The event that the SDKs send by themselves.
    package static let appOpened = "AppOpened"
    package static let deviceTypeDimension = "$deviceType"
    package static let appVersionDimension = "$appVersion"

    package let name: String
    package let at: Timestamp
    /// Every value is a string.
    package var dimensions: JSONObject
    package var installationId: String?
    /// Of several events with one id, only the first counts.
    package var id: (text: String, kind: RequestIdStore.Kind)?
    /// Set if the event is the open of a push.
    package var pushHash: String?
    /// Clients have their own limits on names, dimensions and values, so they cannot use up a master key's.
    package var isFromClient = false
    /// Whether it stated a time that was too old to be used, for which `at` stands in.
    package var wasTooOld = false
    /// Set if an automation needs the event.
    package var automations: AutomationMatch?
    /// The goals of pushes and automations that count the event.
    package var pushGoals: [TrackedMatch] = []
    /// The goals and guards of config experiments that count it.
    package var configExperiments: [TrackedMatch] = []
    package private(set) var count = 1

    package init(name: String, at: Timestamp, dimensions: JSONObject = [:], installationId: String? = nil) {
        self.name = name
        self.at = at
        self.dimensions = dimensions
        self.installationId = installationId
    }

    /// Makes one event that stands for `count` occurrences of a built-in event.
    package init(counting event: BuiltIn, count: Int, at: Timestamp, dimensions: JSONObject, id: String? = nil) {
        self.init(name: event.rawValue, at: at, dimensions: dimensions)
        self.count = count
        self.id = id.map { ($0, .countId) }
    }

    package static func isBuiltIn(dimension: String) -> Bool {
        dimension == deviceTypeDimension || dimension == appVersionDimension
    }
}
