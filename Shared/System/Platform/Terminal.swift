import Glibc

/// Unbuffered standard output, for results, and standard error, for logs and progress.
package enum Terminal {
    package static func output(_ line: String) { Files.write(Array("\(line)\n".utf8), to: STDOUT_FILENO) }

    package static func notice(_ text: String, terminator: String = "\n") {
        Files.write(Array((text + terminator).utf8), to: STDERR_FILENO)
    }

    /// Returns the line that is typed, or nil if no person is there to ask.
    package static func ask(_ question: String) -> String? {
        guard isInteractive, isatty(STDIN_FILENO) == 1 else { return nil }
        notice(question, terminator: "")
        return readLine()
    }

    /// Whether a person is watching standard error, so that a line can be redrawn.
    package static var isInteractive: Bool { isatty(STDERR_FILENO) == 1 }
}
