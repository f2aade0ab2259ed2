import ParseCore
import Storage

/// Some weeks of made-up events, so that the reports have something to show. Each has the dimension `sample`.
enum SampleHistory {
    private static let days = 45
    private static let installations = 400
    private static let screens = ["home", "home", "home", "scores", "scores", "news", "settings"]
    private static let plans = ["monthly", "monthly", "yearly"]
    private static let products: [JSONObject] = [
        ["category": "boots", "amount": "89.90"], ["category": "shirts", "amount": "34.50"],
        ["category": "scarves", "amount": "19.99"],
    ]

    /// Does nothing if an app's events are there already.
    static func record(through client: APIClient, until now: Timestamp) async throws {
        let known = try await client.call("/analytics/events").json["results"]?.array ?? []
        guard known.allSatisfy({ $0["name"]?.string.flatMap(Event.BuiltIn.init) != nil }) else { return }
        let events = (0..<installations).flatMap { history(ofInstallation: $0, until: now) }
        for start in stride(from: 0, to: events.count, by: 5000) {
            _ = try await client.call("/events", body: ["events": .array(Array(events[start...].prefix(5000)))])
        }
    }

    /// Interest fades after the first day, and the app is used most in the evening.
    private static func history(ofInstallation number: Int, until now: Timestamp) -> [JSON] {
        let today = TimeBucket.day.period(of: now)
        let age = number % days
        let activeDays = (0...age).filter { (day: Int) in
            let chance: Double = day == 0 ? 1 : 0.15 + 0.4 / Double(day)
            return Double.random(in: 0..<1) < chance
        }
        let visits = activeDays.map { (day: Int) -> Timestamp in
            let hour = max(Double.random(in: 0..<24), .random(in: 0..<24))
            return TimeBucket.day.start(of: today - age + day) + .seconds(hour * 3600)
        }
        return visits.filter { $0 < now }.flatMap { time -> [JSON] in
            let common: JSONObject = [
                "sample": "true", Event.deviceTypeDimension: number % 7 < 4 ? "ios" : "android",
                Event.appVersionDimension: now - time < .seconds(86_400) * (4 + number % 14) ? "1.1" : "1.0",
            ]
            var at = time
            return actions().enumerated().compactMap { position, action in
                if position > 0 { at = at + .seconds(Int.random(in: 5...120)) }
                guard at < now else { return nil }
                return [
                    "name": .string(action.name), "at": .string(at.iso), "installationId": "sample-\(number)",
                    "dimensions": .object(action.dimensions.merging(common)),
                    "id": "sample \(number) \(time) \(position)",
                ]
            }
        }
    }

    private static func actions() -> [(name: String, dimensions: JSONObject)] {
        let views = screens.shuffled().prefix(.random(in: 0...3)).map {
            ("ScreenViewed", ["screen": .string($0)] as JSONObject)
        }
        let purchases = plans.shuffled().prefix(Int.random(in: 0..<20) == 0 ? 1 : 0)
        return [("AppOpened", [:])] + views + purchases.map { ("Subscribed", ["plan": .string($0)]) } + shopping()
    }

    /// Each step of the shop loses some of those who took the step before.
    private static func shopping() -> [(name: String, dimensions: JSONObject)] {
        guard let product = products.randomElement() else { return [] }
        let category = product.filter { $0.key == "category" }
        let steps = [("ProductViewed", category), ("CartAdded", category), ("Paid", product)]
        return steps.prefix { _ in Int.random(in: 0..<5) < 2 }
    }
}
