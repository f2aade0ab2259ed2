// swift-tools-version: 6.2
import Foundation
import PackageDescription

func systemLibrary(_ name: String, apt: String) -> Target {
    .systemLibrary(name: name, path: "Shared/System/\(name)", providers: [.apt([apt])])
}

func module(_ path: String, _ dependencies: [Target.Dependency] = []) -> Target {
    .target(name: String(path.split(separator: "/").last ?? ""), dependencies: dependencies, path: path)
}

func executable(_ name: String, _ dependencies: [Target.Dependency]) -> Target {
    .executableTarget(name: name, dependencies: dependencies, path: "Services/Executables/\(name)")
}

func unitTests(_ folder: String, _ dependencies: [Target.Dependency], exclude: [String] = []) -> Target {
    .testTarget(
        name: "\(folder)Tests", dependencies: dependencies + ["TestSupport"], path: "Tests/Unit/\(folder)",
        exclude: exclude)
}

// A target must list every module whose types it uses. SwiftPM lets it use others too, but does not rebuild it
// when they change, and it then runs with a stale idea of their layout.
let shared: [Target.Dependency] = [
    "AnalyticsModel", "Cryptography", "HTTP", "ParseAPI", "ParseCore", "PersonalData", "Platform", "RegexMatching",
    "Runtime", "ServiceCatalog", "Storage", "TextMatching",
]

let client = Product.library(name: "BelfryClient", targets: ["BelfryClient"])

let package = Package(
    name: "Belfry",
    platforms: [.iOS(.v17), .macOS(.v14)],
    products: [
        client,
        .executable(name: "belfry", targets: ["belfry"]),
        .executable(name: "belfry-analytics", targets: ["belfry-analytics"]),
        .executable(name: "belfry-config", targets: ["belfry-config"]),
        .executable(name: "belfry-data", targets: ["belfry-data"]),
        .executable(name: "belfry-push", targets: ["belfry-push"]),
    ],
    targets: [
        systemLibrary("CCrypt", apt: "libcrypt-dev"),
        systemLibrary("CCurl", apt: "libcurl4-openssl-dev"),
        systemLibrary("CEpoll", apt: "libc6-dev"),
        systemLibrary("CNghttp2", apt: "libnghttp2-dev"),
        systemLibrary("COpenSSL", apt: "libssl-dev"),
        systemLibrary("CPCRE2", apt: "libpcre2-dev"),
        systemLibrary("CPostgres", apt: "libpq-dev"),
        systemLibrary("CSQLite", apt: "libsqlite3-dev"),
        systemLibrary("CStemmer", apt: "libstemmer-dev"),
        systemLibrary("CWslay", apt: "libwslay-dev"),
        systemLibrary("CZlib", apt: "zlib1g-dev"),
        .plugin(name: "EmbedFiles", capability: .buildTool(), path: "Shared/System/EmbedFiles"),
        .target(
            name: "CurlResetGuard", path: "Shared/System/CurlResetGuard",
            linkerSettings: [.linkedLibrary("curl"), .linkedLibrary("nghttp2")]),
        // ICU's data is named too, so that a package's executables find it beside them.
        .target(
            name: "LocaleData", path: "Shared/System/LocaleData",
            linkerSettings: [.linkedLibrary("icui18n"), .linkedLibrary("icuuc"), .linkedLibrary("icudata")]),
        .target(name: "ZoneRules", path: "Shared/System/ZoneRules", linkerSettings: [.linkedLibrary("cctz")]),

        module("Shared/System/Platform"),
        module("Shared/ParseCore"),
        module("Shared/BelfryClient", [.target(name: "CSQLite", condition: .when(platforms: [.linux])), "ParseCore"]),
        module("Shared/RegexMatching", ["CPCRE2", "ParseCore"]),
        module("Shared/TextMatching", ["CStemmer", "LocaleData", "ParseCore"]),
        module("Shared/TimeZones", ["LocaleData", "ParseCore", "Platform", "ZoneRules"]),
        module("Shared/Cryptography", ["CCrypt", "COpenSSL", "ParseCore"]),
        module("Shared/Storage", ["COpenSSL", "CPostgres", "CSQLite", "Cryptography", "ParseCore", "Platform"]),
        module("Shared/AnalyticsModel", ["ParseCore", "Storage"]),
        module("Shared/PersonalData", ["ParseCore", "Storage"]),
        module("Shared/ConfigModel", ["Cryptography", "ParseCore", "RegexMatching", "Storage"]),
        module(
            "Shared/HTTP",
            ["CCurl", "CEpoll", "CWslay", "CZlib", "Cryptography", "CurlResetGuard", "ParseCore", "Platform"]),
        module("Shared/Runtime", ["ParseCore", "Platform"]),
        module(
            "Shared/ParseAPI",
            ["Cryptography", "HTTP", "ParseCore", "Platform", "RegexMatching", "Runtime", "Storage", "TextMatching"]),
        module(
            "Shared/Objects",
            ["HTTP", "ParseAPI", "ParseCore", "Platform", "RegexMatching", "Runtime", "Storage", "TextMatching"]),
        module("Shared/ServiceCatalog", ["ParseAPI", "ParseCore", "Platform", "Runtime"]),

        module("Services/Analytics", shared + ["TimeZones"]),
        module("Services/AppData", shared + ["Objects"]),
        module("Services/Config", shared + ["ConfigModel"]),
        .target(
            name: "Console", dependencies: shared, path: "Services/Console", exclude: ["Embedded", "deno.json"],
            plugins: ["EmbedFiles"]),
        .target(
            name: "FrontDoor", dependencies: shared + ["Objects"], path: "Services/FrontDoor", exclude: ["Embedded"],
            plugins: ["EmbedFiles"]),
        .target(
            name: "Push", dependencies: shared + ["LocaleData", "Objects", "TimeZones"], path: "Services/Push",
            exclude: ["Embedded", "deno.json"], plugins: ["EmbedFiles"]),
        module("Services/Simulator", ["CNghttp2", "COpenSSL", "Cryptography", "HTTP", "ParseCore", "Platform"]),
        module("Services/Transfer", shared + ["ConfigModel"]),
        module(
            "Services/AllServices",
            shared + ["Analytics", "AppData", "Config", "Console", "FrontDoor", "Push", "Transfer"]),
        executable(
            "belfry", shared + ["AllServices", "AppData", "Console", "FrontDoor", "Push", "Simulator", "Transfer"]),
        executable("belfry-analytics", shared + ["Analytics", "Config", "FrontDoor", "Push"]),
        executable("belfry-config", shared + ["Config", "FrontDoor"]),
        executable("belfry-data", shared + ["AppData", "FrontDoor"]),
        executable("belfry-push", shared + ["FrontDoor", "Push"]),

        .target(
            name: "TestSupport", dependencies: ["ParseCore", "Platform", "Storage"], path: "Tests/Support/TestSupport"),
        // It imports Testing, so it is a test target, which the release build and the fuzzer leave out.
        .testTarget(
            name: "APITestSupport", dependencies: ["ParseCore", "Platform", "TestSupport"],
            path: "Tests/Support/APITestSupport"),
        unitTests("Analytics", shared + ["Analytics", "TimeZones"]),
        unitTests("Config", shared + ["Config", "ConfigModel"]),
        unitTests("FrontDoor", shared + ["AllServices", "FrontDoor"]),
        unitTests("HTTP", ["APITestSupport", "HTTP", "ParseCore", "Platform"]),
        unitTests("Objects", shared + ["Objects"]),
        unitTests("Platform", ["Platform"]),
        unitTests("ParseCore", ["ParseCore", "RegexMatching"]),
        unitTests("Push", shared + ["LocaleData", "Push", "TimeZones"]),
        unitTests("ParseAPI", shared),
        unitTests(
            "Routes", shared + ["APITestSupport", "AllServices", "Analytics", "ConfigModel", "Push", "Simulator"]),
        unitTests("Simulator", ["APITestSupport", "Cryptography", "ParseCore", "Platform", "Simulator"]),
        unitTests("Storage", ["ParseCore", "Platform", "RegexMatching", "Storage"]),
        unitTests("Transfer", shared + ["ConfigModel", "Transfer"], exclude: ["Samples"]),
        .testTarget(
            name: "EndToEndTests", dependencies: ["APITestSupport", "ParseCore", "Platform", "Storage", "TestSupport"],
            path: "Tests/EndToEnd"),
        .testTarget(
            name: "ClientTests",
            dependencies: ["APITestSupport", "BelfryClient", "ClientDriver", "Platform", "TestSupport"],
            path: "Tests/Client"),
        .executableTarget(
            name: "ClientDriver", dependencies: ["BelfryClient", "Platform"], path: "Tests/Support/ClientDriver"),
        .executableTarget(
            name: "benchmark-gateway", dependencies: ["ParseCore", "Platform", "Simulator"],
            path: "Tests/Benchmarks/Gateway"),
        .executableTarget(
            name: "benchmark-curl-loop", dependencies: ["CurlResetGuard"], path: "Tests/Benchmarks/CurlLoop"),
        .executableTarget(name: "benchmark-client", dependencies: ["BelfryClient"], path: "Tests/Benchmarks/Client"),
    ]
)

// It links only with libFuzzer, so Tests/Fuzz/run.sh alone asks for it.
if Context.environment["BELFRY_FUZZ"] != nil {
    package.targets.append(
        .executableTarget(
            name: "fuzz", dependencies: shared + ["ConfigModel", "Push", "TestSupport", "Transfer"],
            path: "Tests/Fuzz/Targets"))
}

/// Whether SwiftPM has fetched this package for another. It gives a manifest no direct way to tell. It reads a
/// dependency's manifest first from Git, where the folder is `/`, and then from `checkouts`, beside its `repositories`.
var isFetchedDependency: Bool {
    let parent = URL(fileURLWithPath: Context.packageDirectory).deletingLastPathComponent()
    let repositories = parent.deletingLastPathComponent().appendingPathComponent("repositories")
    return Context.packageDirectory == "/"
        || (parent.lastPathComponent == "checkouts" && FileManager.default.fileExists(atPath: repositories.path))
}

#if os(Linux)
    let hasServer = !isFetchedDependency
    let clientTargets = package.targets.filter { ["BelfryClient", "CSQLite", "ParseCore"].contains($0.name) }
#else
    // The server needs Linux, and Apple's systems have a SQLite module of their own.
    let hasServer = false
    let clientTargets = [module("Shared/ParseCore"), module("Shared/BelfryClient", ["ParseCore"])]
#endif

// Target names must be unique among all of an app's packages, even those of targets that it never builds. So an app
// gets the client alone, and can have a Config or a Storage of its own.
if !hasServer {
    package.products = [client]
    package.targets = clientTargets
}

// Xcode suppresses a dependency's warnings, and the compiler refuses to do that and treat them as errors too.
let warnings: [SwiftSetting] = hasServer ? [.treatAllWarnings(as: .error)] : []
for target in package.targets where target.type != .system && target.type != .plugin {
    target.swiftSettings =
        warnings + [.enableUpcomingFeature("ExistentialAny"), .enableUpcomingFeature("NonisolatedNonsendingByDefault")]
}
