import ParseCore

/// A moment at which a webhook can be called.
package enum Trigger: String, CaseIterable, Sendable {
    case beforeSave, afterSave, beforeDelete, afterDelete
    case beforeFind, afterFind, beforeLogin, afterLogin, afterLogout

    fileprivate static let ofWrites: [Trigger] = [.beforeSave, .afterSave, .beforeDelete, .afterDelete]
    fileprivate static let ofFinds: [Trigger] = [.beforeFind, .afterFind]
}

/// What triggers can be set on: a class, the config, or files.
package struct TriggerClass: Hashable, Sendable {
    package static let installation = TriggerClass(.installation)
    package static let pushStatus = TriggerClass(.pushStatus)
    package static let config = TriggerClass(name: "@Config", isAppData: false)
    package static let file = TriggerClass(name: "@File", isAppData: true)
    /// Those whose webhooks are in the push service's database.
    package static let builtIn = [installation, pushStatus, config]

    package let name: String
    /// Whether its webhooks are in the data service's database.
    package let isAppData: Bool

    package init(_ parseClass: ParseClass) { self.init(name: parseClass.name, isAppData: parseClass.isAppData) }

    /// Returns nil if nothing with that name can have triggers.
    package init?(named name: String) {
        if let known = (Self.builtIn + [.file]).first(where: { $0.name == name }) {
            self = known
            return
        }
        guard let parseClass = try? ParseClass(name: name), parseClass.isAppData else { return nil }
        self.init(parseClass)
    }

    private init(name: String, isAppData: Bool) {
        self.name = name
        self.isAppData = isAppData
    }

    package var triggers: [Trigger] {
        switch self {
        case .installation, .file: Trigger.ofWrites
        case .pushStatus: [.afterSave]
        case .config: [.beforeSave, .afterSave]
        case TriggerClass(.session): [.afterLogout]
        case TriggerClass(.user): Trigger.ofWrites + Trigger.ofFinds + [.beforeLogin, .afterLogin]
        default: Trigger.ofWrites + Trigger.ofFinds
        }
    }
}

/// What a webhook is registered for: a cloud function, or a trigger on a class.
package struct Hook: Sendable {
    /// Nil for a function.
    package let triggerClass: TriggerClass?
    /// The name of the function, or of the trigger.
    package let name: String

    package init(function name: String) {
        triggerClass = nil
        self.name = name
    }

    package init(_ trigger: Trigger, on triggerClass: TriggerClass) {
        self.triggerClass = triggerClass
        name = trigger.rawValue
    }
}

/// The webhooks' URLs. They are read where they are needed and never cached, so a change holds everywhere at once.
package struct HookStore {
    let connection: any Connection

    /// Makes other writes to the hook wait, whether or not it exists.
    package func lock(_ hook: Hook) throws {
        try connection.lock([LockName("hook", "\(hook.triggerClass?.name ?? "") \(hook.name)")])
    }

    /// Sends ahead the query of `triggers`.
    package func prefetchTriggers(on triggerClass: TriggerClass) throws {
        try connection.prefetch([Self.query(className: triggerClass.name)])
    }

    package func url(of hook: Hook) throws -> String? {
        try connection.row("SELECT url FROM hook WHERE \(Self.key(of: hook))") { $0.text("url") }
    }

    package func triggers(on triggerClass: TriggerClass) throws -> [Trigger: String] {
        var urls: [Trigger: String] = [:]
        for (name, url) in try all(className: triggerClass.name) {
            if let trigger = Trigger(rawValue: name) { urls[trigger] = url }
        }
        return urls
    }

    /// Every trigger that is set, by class and then in the order of `Trigger`'s cases.
    package func allTriggers() throws -> [(hook: Hook, url: String)] {
        let stored = try connection.rows("SELECT DISTINCT class FROM hook ORDER BY class") { $0.text("class") }
        let classes = TriggerClass.builtIn + stored.compactMap(TriggerClass.init(named:)).filter(\.isAppData)
        return try classes.flatMap { triggerClass in
            let urls = try triggers(on: triggerClass)
            return Trigger.allCases.compactMap { trigger in urls[trigger].map { (Hook(trigger, on: triggerClass), $0) }
            }
        }
    }

    package func functions() throws -> [(name: String, url: String)] { try all(className: "") }

    package func save(_ hook: Hook, url: String) throws {
        try connection.execute(
            """
            INSERT INTO hook VALUES (\(hook.triggerClass?.name ?? ""), \(hook.name), \(url))
            ON CONFLICT (class, name) DO UPDATE SET url = excluded.url
            """)
    }

    /// Returns false if there is no such hook.
    package func delete(_ hook: Hook) throws -> Bool {
        try lock(hook)
        return try connection.changes("DELETE FROM hook WHERE \(Self.key(of: hook))") == 1
    }

    private func all(className: String) throws -> [(name: String, url: String)] {
        try connection.rows(Self.query(className: className)) { ($0.text("name"), $0.text("url")) }
    }

    private static func query(className: String) -> SQL {
        "SELECT name, url FROM hook WHERE class = \(className) ORDER BY name"
    }

    private static func key(of hook: Hook) -> SQL {
        "class = \(hook.triggerClass?.name ?? "") AND name = \(hook.name)"
    }
}
