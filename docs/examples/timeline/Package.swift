// swift-tools-version: 6.2
import PackageDescription

let package = Package(
    name: "Timeline",
    platforms: [.macOS(.v14)],
    dependencies: [
        // An app of your own names Belfry's repository and a version here, with `.package(url:from:)`.
        .package(name: "Belfry", path: "../../..")
    ],
    targets: [
        .executableTarget(
            name: "timeline", dependencies: [.product(name: "BelfryClient", package: "Belfry")], path: "Sources",
            swiftSettings: [.treatAllWarnings(as: .error)])
    ]
)
