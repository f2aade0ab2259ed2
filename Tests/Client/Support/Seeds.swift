import Foundation

/// The seeds of a random test, unless `BELFRY_TEST_SEEDS` lists others.
func seeds(_ standard: UInt64...) -> [UInt64] {
    ProcessInfo.processInfo.environment["BELFRY_TEST_SEEDS"]?.split(whereSeparator: \.isWhitespace)
        .compactMap { UInt64($0) } ?? standard
}
