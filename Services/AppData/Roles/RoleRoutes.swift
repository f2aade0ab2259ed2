import Objects
import ParseAPI
import ParseCore
import Storage

/// `/roles`, which is the same as `/classes/_Role`.
struct RoleRoutes {
    let storage: AppDataStorage

    private var writer: ClassWriter {
        ClassWriter(parseClass: .role, storage: storage, triggerClass: TriggerClass(.role))
    }

    var routes: [Route] {
        .ofClass(.role, alsoAt: "roles") { path in
            [
                Route("POST", path, .anyone, in: storage, mutation: save).takingFields,
                Route("PUT", "\(path)/:id", .anyone, in: storage, mutation: save).takingFields,
                Route("DELETE", "\(path)/:id", .anyone, in: storage) { writer.deletion(for: $0) },
                Route("GET", "\(path)/:id", .anyone) { try await reader(for: $0).get($0) }
                    .taking(parameters: .ofGet + ["includeAll"]),
                Route("GET", path, .anyone) { try await reader(for: $0).find($0) }.taking(parameters: .ofFind),
            ]
        }
    }

    private func save(_ request: ParseRequest) throws -> any Mutation {
        writer.save(RoleSaveRules(plain: try PlainSaveRules(to: .role, request)), for: request)
    }

    private func reader(for request: ParseRequest) -> ClassReader {
        ClassReader(parseClass: .role, storage: storage, limits: request.limits)
    }
}
