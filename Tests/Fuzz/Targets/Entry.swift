import Glibc
import ParseCore

/// A target may throw a `ParseError` for input that is refused. Any other error, and any trap, is a finding.
private let targets: [String: @Sendable ([UInt8]) throws -> Void] = [
    "json": fuzzJSON, "query": fuzzQuery, "update": fuzzUpdate, "schema": fuzzSchema, "date": fuzzDate,
    "csv": fuzzCSV, "import": fuzzImport, "mongo": fuzzMongo,
    "http": fuzzHTTP, "gzip": fuzzGzip, "target": fuzzTarget, "request": fuzzRequest,
    "push": fuzzPush, "config": fuzzConfig, "subscription": fuzzSubscription,
]

private let chosen = getenv("BELFRY_FUZZ").flatMap { targets[String(cString: $0)] }

@_cdecl("LLVMFuzzerTestOneInput")
func testOneInput(_ start: UnsafePointer<UInt8>?, _ count: Int) -> Int32 {
    guard let chosen else { fatalError("Set BELFRY_FUZZ to one of \(targets.keys.sorted()).") }
    do {
        try chosen(Array(UnsafeBufferPointer(start: start, count: count)))
    } catch let refusal as ParseError {
        precondition(refusal.status < 500, "Bad input must not pass for a fault of the server's: \(refusal)")
    } catch {
        fatalError("\(error)")
    }
    return 0
}

let limits = Limits()
let now = Timestamp(milliseconds: 1_700_000_000_000)

/// For work on what has been accepted once, where a refusal is a finding.
func mustSucceed<Value>(_ work: () throws -> Value, file: StaticString = #fileID, line: UInt = #line) -> Value {
    do {
        return try work()
    } catch {
        fatalError("\(error)", file: file, line: line)
    }
}

func expectEqual<Value: Equatable>(_ left: Value, _ right: Value, file: StaticString = #fileID, line: UInt = #line) {
    precondition(left == right, "\(left) is not \(right)", file: file, line: line)
}

func readObject(_ bytes: [UInt8]) throws(ParseError) -> JSONObject {
    try limits.json(from: bytes, subject: "The input").object ?? [:]
}
