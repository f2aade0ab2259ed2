import HTTP
import ParseAPI
import ParseCore
import Storage

/// The routes that manage webhooks, and the one that calls a webhook as a Cloud Code function.
struct HookRoutes {
    private static let maxNameBytes = 256
    private static let maxURLBytes = 2048

    let storage: PushStorage
    /// It holds the triggers of its own classes, so that a save reads them in its transaction.
    let appData: AppDataStorage?
    let webhooks: Webhooks

    var routes: [Route] {
        let function: [AcceptedKey] = ["functionName", "url"]
        let trigger: [AcceptedKey] = ["className", "triggerName", "url"]
        return [
            Route("GET", "hooks/functions", .master, respond: listFunctions),
            Route("POST", "hooks/functions", .master, respond: create).taking(body: function, code: .invalidHook),
            Route("GET", "hooks/functions/:name", .master, respond: read),
            Route("PUT", "hooks/functions/:name", .master, respond: update)
                .taking(body: function + ["__op"], code: .invalidHook),
            Route("GET", "hooks/triggers", .master) { _ in Response(.array(try await triggers())) },
            Route("POST", "hooks/triggers", .master, respond: create).taking(body: trigger, code: .invalidHook),
            Route("GET", "hooks/triggers/:class/:trigger", .master, respond: read),
            Route("PUT", "hooks/triggers/:class/:trigger", .master, respond: update)
                .taking(body: trigger + ["__op"], code: .invalidHook),
            Route("POST", "functions/:name", .anyone, allowsReadOnlyKey: true, respond: call).takingAnything,
        ]
    }

    private func triggers() async throws -> [JSON] {
        let builtIn = try await storage.read { try $0.hooks.allTriggers() }
        let others = try await appData?.read { try $0.hooks.allTriggers() } ?? []
        return (builtIn + others).map { $0.hook.json(url: $0.url) }
    }

    private func storage(of hook: Hook) -> any ObjectStorage {
        if let appData, hook.triggerClass?.isAppData == true { appData } else { storage }
    }

    private func listFunctions(_ request: ParseRequest) async throws -> Response {
        let functions = try await storage.read { try $0.hooks.functions() }
        return Response(.array(functions.map { Hook(function: $0.name).json(url: $0.url) }))
    }

    private func read(_ request: ParseRequest) async throws -> Response {
        let hook = try hook(named: request.captures)
        guard let url = try await storage(of: hook).readObjects({ try $0.hooks.url(of: hook) }) else {
            throw hook.notFoundError(.invalidHook)
        }
        return Response(hook.json(url: url))
    }

    private func create(_ request: ParseRequest) async throws -> Response {
        let keys = request.path.last?.lowercased() == "functions" ? ["functionName"] : ["className", "triggerName"]
        let names = keys.compactMap { request.body[$0]?.string }
        guard names.count == keys.count else {
            throw ParseError(.invalidHook, "A hook needs \(keys.joined(separator: ", ")) and url.")
        }
        let hook = try hook(named: names)
        let url = try Self.url(in: request.body)
        try await storage(of: hook).writeObjects { tables in
            try tables.hooks.lock(hook)
            guard try tables.hooks.url(of: hook) == nil else {
                throw ParseError(.invalidHook, "The hook \(hook.title) already exists.")
            }
            try tables.hooks.save(hook, url: url)
        }
        return Response(hook.json(url: url))
    }

    private func update(_ request: ParseRequest) async throws -> Response {
        let hook = try hook(named: request.captures)
        // Parse-Swift repeats the names that are in the path.
        let names = request.captures.count == 1 ? ["functionName"] : ["className", "triggerName"]
        for (key, name) in zip(names, request.captures) {
            guard let given = request.body[key], given != .string(name) else { continue }
            throw ParseError(.invalidHook, "\(key) cannot be changed. Delete the hook, and create another.")
        }
        if let operation = request.body["__op"]?.nonNull {
            guard operation == "Delete", request.body["url"]?.nonNull == nil else {
                throw ParseError(.invalidHook, #"Give either url, or "__op":"Delete"."#)
            }
            guard try await storage(of: hook).writeObjects({ try $0.hooks.delete(hook) }) else {
                throw hook.notFoundError(.objectNotFound)
            }
            return Response([:])
        }
        let url = try Self.url(in: request.body)
        try await storage(of: hook).writeObjects { tables in
            try tables.hooks.lock(hook)
            guard try tables.hooks.url(of: hook) != nil else { throw hook.notFoundError(.invalidHook) }
            try tables.hooks.save(hook, url: url)
        }
        return Response(hook.json(url: url))
    }

    private func call(_ request: ParseRequest) async throws -> Response {
        let hook = Hook(function: request.pathParameter)
        guard let url = try await storage.read({ try $0.hooks.url(of: hook) }) else {
            throw ParseError(.scriptFailed, "Invalid function: \(request.pathParameter.quoted)")
        }
        let call: JSONObject = [
            "functionName": .string(request.pathParameter),
            "params": .object(request.body.merging(request.queryFields)),
        ]
        let result = try await storage.claimingId(of: request) {
            try await webhooks.ask(
                hook.title, at: url, call.merging(request.callerForWebhook), forClient: request.isFromClient)
        }
        return Response(result.map { ["result": $0] } ?? [:])
    }

    /// - Parameter names: A function's name, or a class and a trigger.
    private func hook(named names: [String]) throws(ParseError) -> Hook {
        guard names.count == 2 else {
            guard let name = names.first, (1...Self.maxNameBytes).contains(name.utf8.count) else {
                throw ParseError(.invalidHook, "A function's name has 1 to \(Self.maxNameBytes) bytes.")
            }
            return Hook(function: name)
        }
        guard let triggerClass = TriggerClass(named: names[0]), appData != nil || !triggerClass.isAppData else {
            let others = appData == nil ? [] : [TriggerClass.file.name, "the app's classes"]
            let classes = (TriggerClass.builtIn.map(\.name) + others).joined(separator: ", ")
            throw ParseError(.invalidHook, "Belfry has triggers on \(classes), not on \(names[0].quoted).")
        }
        guard let trigger = Trigger(rawValue: names[1]), triggerClass.triggers.contains(trigger) else {
            let triggers = triggerClass.triggers.map(\.rawValue).joined(separator: ", ")
            throw ParseError(.invalidHook, "\(names[0]) takes \(triggers), not \(names[1].quoted).")
        }
        return Hook(trigger, on: triggerClass)
    }

    private static func url(in body: JSONObject) throws(ParseError) -> String {
        guard let url = body["url"]?.string, url.isWebURL, url.utf8.count <= maxURLBytes else {
            throw ParseError(
                .invalidHook, "A hook needs url, an http or https URL of up to \(maxURLBytes) ASCII characters.")
        }
        return url
    }
}

extension Hook {
    fileprivate var title: String { triggerClass.map { "\($0.name).\(name)" } ?? name.quoted }

    fileprivate func json(url: String) -> JSON {
        triggerClass.map { ["className": .string($0.name), "triggerName": .string(name), "url": .string(url)] }
            ?? ["functionName": .string(name), "url": .string(url)]
    }

    fileprivate func notFoundError(_ code: ParseError.Code) -> ParseError {
        ParseError(code, "The hook \(title) does not exist.")
    }
}
