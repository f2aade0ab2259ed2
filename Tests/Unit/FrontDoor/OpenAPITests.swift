import AllServices
import ParseCore
import ServiceCatalog
import Storage
import TestSupport
import Testing

@testable import FrontDoor
@testable import ParseAPI
@testable import Runtime

struct OpenAPITests {
    /// These are answered ahead of the router, or added to it by `belfry dev`. The end-to-end tests call them.
    private static let unrouted: Set = [
        "GET /health", "GET /healthz", "GET /readyz", "GET /metrics", "GET /openapi.json", "GET /simulator/inbox",
        "GET /push/web.js", "GET /push/web-worker.js",
    ]

    /// These take no keys, so middleware answers them. `Tests/AppData/test_openapi.py` calls them.
    private static let unroutedOfAppData: Set = [
        "GET /", "GET /files/{appId}/{name}", "GET /files/{appId}/metadata/{name}", "GET /apps/{appId}/{page}",
        "GET /apps/{appId}/verify_email", "GET /apps/{appId}/request_password_reset",
        "POST /apps/{appId}/request_password_reset",
    ]

    private let document = OpenAPIDocument()

    @Test func everyRouteIsAnOperationAndEveryOperationARoute() async throws {
        try await withRoutes { routes in
            let served = Set(routes.map(\.call)).union(Self.unrouted)
            let described = Set(document.operations().map(\.call))
            #expect(served.subtracting(described) == [], "Add these to openapi.json.")
            #expect(described.subtracting(served) == [], "Remove these from openapi.json.")
        }
    }

    @Test func withAppDataEveryRouteIsAnOperationAndEveryOperationARoute() async throws {
        try await withRoutes(hasAppData: true) { routes in
            // The push service then names each of its classes, whose schemas `/schemas/{class}` describes too.
            let calls = routes.filter { !$0.pattern.hasPrefix("schemas/_") }.map(\.call)
            let served = Set(calls).union(Self.unrouted).union(Self.unroutedOfAppData)
            let described = Set(OpenAPIDocument(hasAppData: true).operations().map(\.call))
            #expect(served.subtracting(described) == [], "Add these to openapi-app-data.json.")
            #expect(described.subtracting(served) == [], "Remove these from openapi-app-data.json.")
        }
    }

    @Test func anOperationAsksForTheKeysThatItsRouteNeeds() async throws {
        try await withRoutes { routes in
            for route in routes {
                let operation = try operation(of: route)
                #expect(operation.needsKey && operation.security.allSatisfy { $0["appId"] != nil }, "\(route.call)")
                #expect(operation.needsMasterKey == (route.permission != .anyone), "\(route.call)")
            }
        }
    }

    @Test(arguments: [
        ["push"], ["installations"], ["config"], ["analytics"], ["installations", "analytics"],
        ["push", "installations", "config", "analytics"],
    ])
    func anOperationNamesTheScopesThatOpenItsRoute(names: [String]) async throws {
        let scopes = names.map(JSON.string)
        let setting = Setting(json: ["name": "a", "key": "b", "scopes": .array(scopes)], name: "", folder: ".")
        let key = try APIKey(setting, knownScopes: ServiceCatalog.api.scopes)
        try await withRoutes { routes in
            for route in routes where route.permission != .anyone {
                let isDescribedAsOpen = try operation(of: route).isOpened(byScopes: scopes)
                #expect(isDescribedAsOpen == route.possibleScopes.contains(where: key.covers), "\(route.call)")
            }
        }
    }

    /// A route that is open to anyone needs its scopes too, since it shows a master more than a client.
    @Test(arguments: ["_Installation", "_Audience", "_PushStatus", "GameScore"])
    func aRouteHasTheScopesOfTheSectionThatItsPathLiesIn(className: String) async throws {
        try await withRoutes { routes in
            for route in routes {
                let path = route.pattern.splitBytes(at: "/").map { $0 == ":class" ? className : $0 }
                let expected: [Scope] =
                    switch APISection(path: path) {
                    case .installations, .schemaList: [.installations]
                    case .push: [.push]
                    case .config: [.config]
                    case .analytics: [.analytics]
                    case .deviceEvents, .privacy: [.installations, .analytics]
                    case .frontDoor, nil: []
                    }
                #expect(route.scopes(forClass: className) == expected, "\(route.call)")
            }
        }
    }

    @Test(arguments: [false, true])
    func everyReferenceResolvesAndEveryComponentIsUsed(hasAppData: Bool) throws {
        let document = OpenAPIDocument(hasAppData: hasAppData)
        let references = document.references
        #expect(references.filter { document.target(of: $0) == nil } == [])
        let components = try #require(document.json["components"]?.object).filter { $0.key != "securitySchemes" }
            .flatMap { kind, members in (members.object?.keys ?? []).map { "#/components/\(kind)/\($0)" } }
        #expect(Set(components).subtracting(references) == [])
    }

    @Test(arguments: [false, true])
    func everyPathParameterIsDeclared(hasAppData: Bool) {
        let document = OpenAPIDocument(hasAppData: hasAppData)
        for operation in document.operations() {
            let named = operation.path.splitBytes(at: "/").filter { $0.hasPrefix("{") }
            let declared = operation.parameters.filter { $0["in"] == "path" }
            #expect(declared.map { "{\($0["name"]?.string ?? "")}" } == named, "\(operation.call)")
            #expect(declared.allSatisfy { $0["required"] == true }, "\(operation.call)")
        }
    }

    @Test(arguments: [false, true])
    func everyOperationHasASummaryRepliesAndAnIdOfItsOwn(hasAppData: Bool) {
        let document = OpenAPIDocument(hasAppData: hasAppData)
        let operations = document.operations() + document.operations(in: "webhooks")
        for operation in operations {
            #expect(operation.json["summary"]?.string?.isEmpty == false, "\(operation.call)")
            #expect(operation.json["responses"]?.object?.isEmpty == false, "\(operation.call)")
        }
        #expect(Set(operations.compactMap { $0.json["operationId"] }).count == operations.count)
    }

    @Test func theFileHasBelfrysVersion() {
        #expect(document.json["info"]?["version"]?.string == belfryVersion)
    }

    private func operation(of route: Route) throws -> OpenAPIDocument.Operation {
        try #require(document.operations().first { $0.call == route.call }, "\(route.call) is not described.")
    }

    /// The routes of `belfry serve`.
    private func withRoutes(hasAppData: Bool = false, _ test: ([Route]) throws -> Void) async throws {
        try await withFolder { folder in
            let settings = try Settings(
                SettingSources(values: ["appId": "app", "masterKey": "master", "appData": .bool(hasAppData)]))
            let stores = try await Stores(.folder(folder), appData: settings.appData)
            let server = ServerContext(settings, clock: .system)
            let routes = try await AllServices(settings).build(server: server, stores: stores).flatMap(\.routes)
            await stores.close()
            try test(routes)
        }
    }
}

extension Route {
    /// Its method and path, as OpenAPI spells them.
    fileprivate var call: String {
        let segments = pattern.splitBytes(at: "/").map {
            $0.hasPrefix(":") || $0.hasPrefix("*") ? "{\($0.dropFirst())}" : $0
        }
        return "\(method) /\(segments.joined(separator: "/"))"
    }

    /// The scopes of a route that captures a class depend on the class, so it is asked with each of Belfry's.
    fileprivate var possibleScopes: [[Scope]] { ["_Installation", "_Audience", "_PushStatus"].map(scopes(forClass:)) }

    fileprivate func scopes(forClass name: String) -> [Scope] {
        scopes?(pattern.splitBytes(at: "/").filter { $0.hasPrefix(":") }.map { $0 == ":class" ? name : "x" }) ?? []
    }
}
