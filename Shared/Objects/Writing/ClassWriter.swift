import ParseAPI
import ParseCore
import Storage

/// Makes the mutations that save and delete the rows of one class.
package struct ClassWriter: Sendable {
    let parseClass: ParseClass
    let storage: any ObjectStorage
    /// Nil if writes to the class call no webhooks.
    let triggerClass: TriggerClass?

    /// - Parameter triggerClass: The class whose webhooks are called before and after each write, if any.
    package init(parseClass: ParseClass, storage: any ObjectStorage, triggerClass: TriggerClass? = nil) {
        self.parseClass = parseClass
        self.storage = storage
        self.triggerClass = triggerClass
    }

    /// A create or an update. `write` brings the rules that are particular to the class.
    package func save(_ write: some SaveRules, for request: ParseRequest) -> any Mutation {
        ObjectSave(write, for: request, writer: self)
    }

    /// The deletion of the row that the request's path names.
    package func deletion(for request: ParseRequest) -> any Mutation { ObjectDeletion(for: request, writer: self) }

    /// Sends ahead the queries for the class's schema and webhooks.
    func prefetch(in tables: any ObjectTables) throws {
        try tables.schemas.prefetch(parseClass)
        if let triggerClass { try tables.hooks.prefetchTriggers(on: triggerClass) }
    }

    func triggers(in tables: any ObjectTables) throws -> ClassTriggers {
        try triggerClass.map { try ClassTriggers(on: $0, in: tables) } ?? .none
    }
}
