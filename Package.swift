// swift-tools-version: 6.2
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

func tests(_ folder: String, _ dependencies: [Target.Dependency]) -> Target {
    .testTarget(name: "\(folder)Tests", dependencies: dependencies, path: "Tests/\(folder)")
}

let package = Package(
    name: "Belfry",
    products: [
        .executable(name: "belfry", targets: ["belfry"]),
        .executable(name: "belfry-config", targets: ["belfry-config"]),
        .executable(name: "belfry-push", targets: ["belfry-push"]),
    ],
    targets: [
        systemLibrary("CCurl", apt: "libcurl4-openssl-dev"),
        systemLibrary("CEpoll", apt: "libc6-dev"),
        systemLibrary("CNghttp2", apt: "libnghttp2-dev"),
        systemLibrary("COpenSSL", apt: "libssl-dev"),
        systemLibrary("CPCRE2", apt: "libpcre2-dev"),
        systemLibrary("CSQLite", apt: "libsqlite3-dev"),
        systemLibrary("CZlib", apt: "zlib1g-dev"),
        .target(
            name: "CurlResetGuard", path: "Shared/System/CurlResetGuard",
            linkerSettings: [.linkedLibrary("curl"), .linkedLibrary("nghttp2")]),

        module("Shared/System/Platform"),
        module("Shared/ParseModel", ["CPCRE2"]),
        module("Shared/Cryptography", ["COpenSSL", "ParseModel"]),
        module("Shared/Storage", ["CSQLite", "Cryptography", "ParseModel", "Platform"]),
        module("Shared/HTTP", ["CCurl", "CEpoll", "CZlib", "CurlResetGuard", "ParseModel", "Platform"]),
        module("Shared/ServiceKit", ["Cryptography", "HTTP", "ParseModel", "Platform", "Storage"]),

        module("Services/Push", ["ServiceKit"]),
        module("Services/Config", ["ServiceKit"]),
        module("Services/FrontDoor", ["ServiceKit"]),
        module("Services/Simulator", ["CNghttp2", "COpenSSL", "Cryptography", "ParseModel", "Platform"]),
        executable("belfry", ["Config", "FrontDoor", "Push", "Simulator"]),
        executable("belfry-config", ["Config", "FrontDoor"]),
        executable("belfry-push", ["FrontDoor", "Push"]),

        tests("Config", ["Config"]),
        tests("EndToEnd", ["ParseModel", "Platform"]),
        tests("HTTP", ["HTTP"]),
        tests("Push", ["Push"]),
        tests("ParseModel", ["ParseModel"]),
        tests("ServiceKit", ["ServiceKit"]),
        tests("Storage", ["Storage"]),
        tests("Simulator", ["Simulator"]),
        .executableTarget(name: "benchmark-gateway", dependencies: ["Simulator"], path: "Tests/Benchmarks/Gateway"),
    ]
)

for target in package.targets where target.type != .system {
    target.swiftSettings = [.treatAllWarnings(as: .error), .enableUpcomingFeature("ExistentialAny")]
}
