import ParseModel

/// SplitMix64, so that a failure can be repeated.
struct SeededRandom: RandomNumberGenerator {
    var state: UInt64

    mutating func next() -> UInt64 {
        state &+= 0x9E37_79B9_7F4A_7C15
        let mixed = (state ^ (state >> 30)) &* 0xBF58_476D_1CE4_E5B9
        let remixed = (mixed ^ (mixed >> 27)) &* 0x94D0_49BB_1331_11EB
        return remixed ^ (remixed >> 31)
    }
}

/// Reads JSON in which `'` stands for `"`, which keeps tables of cases legible.
func json(_ text: String) throws -> JSON { try JSON(parsing: text.replacing("'", with: "\"")) }

func object(_ text: String) throws -> JSONObject { try json(text).object ?? [:] }

/// Parse's code for the error that `work` throws; nil if it throws none.
func refusal(_ work: () throws -> Any) rethrows -> Int? {
    do {
        _ = try work()
        return nil
    } catch let error as ParseError {
        return error.code?.rawValue
    }
}
