import APITestSupport
import BelfryClient
import ClientDriver
import Foundation
import Platform
import Testing

/// A running `ClientDriver`, with a named pipe in each direction.
final class ClientProcess: Sendable {
    private let process: ChildProcess
    private let input: FileHandle
    private let output: FileHandle
    private let unread = Locked<[UInt8]>([])

    /// It throws the client's error if the store cannot be opened.
    ///
    /// - Parameter launcher: The start of the command line, before the driver.
    init(url: URL, store: String, in folder: String, launcher: [String] = []) async throws {
        let stem = "\(folder)/.pipe-\(UUID())"
        input = try Self.makePipe(at: stem + ".in", flags: 0)
        output = try Self.makePipe(at: stem + ".out", flags: O_NONBLOCK)
        let redirection = ["sh", "-c", #"exec "$@" <"$0.in" >"$0.out""#, stem]
        let driver = ["\(Bundle.main.bundleURL.path)/ClientDriver", url.absoluteString, store]
        process = try ChildProcess(launcher + redirection + driver, in: folder)
        try await answer()
    }

    /// Throws the client's error, if the command ends in one.
    @discardableResult
    func run(_ command: Command) async throws -> Answer {
        try start(command)
        return try await answer()
    }

    /// Does not wait for the answer.
    func start(_ command: Command) throws {
        try input.write(contentsOf: try JSONEncoder().encode(command) + Data("\n".utf8))
    }

    func suspend() { process.send(signal: SIGSTOP) }

    func resume() { process.send(signal: SIGCONT) }

    func kill() async throws {
        process.send(signal: SIGKILL)
        try #require(try await process.waitForExit() == 128 + SIGKILL, "\(process.errorOutput)")
    }

    @discardableResult
    private func answer() async throws -> Answer {
        let line = try await eventually("the driver's answer", interval: .milliseconds(2)) {
            let hasEnded = process.exitStatus != nil
            let line = nextLine()
            try #require(line != nil || !hasEnded, "The driver has ended: \(process.errorOutput)")
            return line
        }
        let answer = try JSONDecoder().decode(Answer.self, from: line)
        if let error = answer.error { throw error }
        return answer
    }

    private func nextLine() -> Data? {
        unread.withLock { unread in
            var buffer = [UInt8](repeating: 0, count: 65_536)
            let count = read(output.fileDescriptor, &buffer, buffer.count)
            unread += buffer.prefix(max(count, 0))
            guard let end = unread.firstIndex(of: UInt8(ascii: "\n")) else { return nil }
            defer { unread.removeSubrange(...end) }
            return Data(unread[..<end])
        }
    }

    /// Opening both ends does not wait for the other side.
    private static func makePipe(at path: String, flags: Int32) throws -> FileHandle {
        let descriptor = mkfifo(path, 0o600) == 0 ? open(path, O_RDWR | O_CLOEXEC | flags) : -1
        guard descriptor >= 0 else { throw SystemError("Cannot make a pipe") }
        return FileHandle(fileDescriptor: descriptor, closeOnDealloc: true)
    }
}
