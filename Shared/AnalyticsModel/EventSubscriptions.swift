import ParseCore
import Storage

/// Which events the automations need, as of one moment.
package struct EventSubscriptions: Sendable {
    private struct Subscriber {
        let automation: Int64
        let trigger: EventTrigger
    }

    /// Ingest uses a copy for at most this long after it began to read it. A change to what it needs is answered this long
    /// after its commit, so in every process it holds for all later events.
    package static let lifetime = Duration.milliseconds(100)

    /// By the event's name.
    private var triggered: [String: [Subscriber]] = [:]
    private var cancelled: [String: [Subscriber]] = [:]

    package init(in tables: PushTables, limits: Limits) throws {
        for stored in try tables.automations.eventTriggers() {
            guard let trigger = try? EventTrigger(stored.trigger, limits: limits) else { continue }
            let subscriber = Subscriber(automation: stored.key, trigger: trigger)
            // Nobody must be able to pass for an installation's first token.
            if stored.isActive, trigger.event != Automation.installedEvent {
                triggered[trigger.event, default: []].append(subscriber)
            }
            // A paused automation keeps its waiting triggers, so it still needs what cancels them.
            for name in Set(trigger.cancelOn) { cancelled[name, default: []].append(subscriber) }
        }
    }

    package var isEmpty: Bool { triggered.isEmpty && cancelled.isEmpty }

    /// Nil if no automation needs the event.
    package func match(_ event: Event) -> AutomationMatch? {
        guard event.installationId != nil else { return nil }
        var match = AutomationMatch()
        for subscriber in triggered[event.name] ?? []
        where subscriber.trigger.isTriggered(byDimensions: event.dimensions, isFromClient: event.isFromClient) {
            match.triggers.append(subscriber.automation)
        }
        for subscriber in cancelled[event.name] ?? []
        where !event.wasTooOld && subscriber.trigger.counts(isFromClient: event.isFromClient) {
            match.cancels.append(subscriber.automation)
        }
        return match.triggers.isEmpty && match.cancels.isEmpty ? nil : match
    }
}
