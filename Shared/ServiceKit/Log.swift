import ParseModel
import Platform

/// One line an event, on standard error. Callers keep keys and full device tokens out of it.
package enum Log {
    package enum Level: Int, Sendable {
        case debug, info, warn, error
    }

    private static let threshold = Locked(Level.info)
    private static let lastRepeats = Locked<[String: ContinuousClock.Instant]>([:])

    static func show(from level: Level) { threshold.withLock { $0 = level } }

    package static func debug(_ message: @autoclosure () -> String) { write(.debug, message) }
    package static func info(_ message: @autoclosure () -> String) { write(.info, message) }
    package static func warning(_ message: @autoclosure () -> String) { write(.warn, message) }
    package static func error(_ message: @autoclosure () -> String) { write(.error, message) }

    /// For what can happen on every request: each place in the code is logged at most once in five seconds.
    package static func recurring(
        _ level: Level, _ message: @autoclosure () -> String, file: String = #fileID, line: Int = #line
    ) {
        let (place, now) = ("\(file):\(line)", ContinuousClock.now)
        let isDue = lastRepeats.withLock { times in
            if let last = times[place], now - last < .seconds(5) { return false }
            times[place] = now
            return true
        }
        if isDue { write(level, message) }
    }

    private static func write(_ level: Level, _ message: () -> String) {
        guard level.rawValue >= threshold.current.rawValue else { return }
        Terminal.notice("\(Timestamp.now) \("\(level)".uppercased()) \(message().withoutControlCharacters)")
    }
}

extension String {
    /// Text from outside must not start a line of its own, or steer the terminal.
    package var withoutControlCharacters: String {
        unicodeScalars.map { $0.properties.generalCategory == .control ? $0.escaped(asASCII: true) : String($0) }
            .joined()
    }
}
