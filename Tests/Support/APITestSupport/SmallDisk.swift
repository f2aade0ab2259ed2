import Foundation
import TestSupport
import Testing

/// A tmpfs that only a mount namespace of its own has, so that it goes when its processes do.
package struct SmallDisk: Sendable {
    package let folder: String
    private let parent: String
    private let holder: ChildProcess

    package static func canBeMounted() async throws -> Bool {
        var isMounted = false
        try await withFolder { isMounted = try await SmallDisk(megabytes: 1, in: $0) != nil }
        return isMounted
    }

    package init?(megabytes: Int, in parent: String) async throws {
        let script = "mkdir disk && mount -t tmpfs -o size=\(megabytes)m tmpfs disk && echo mounted && exec sleep 3600"
        let holder = try ChildProcess(["unshare", "--mount", "sh", "-c", script], in: parent)
        try await waitUntil("the mount") { holder.exitStatus != nil || !holder.output.isEmpty }
        guard holder.exitStatus == nil else { return nil }
        folder = "\(parent)/disk"
        self.parent = parent
        self.holder = holder
    }

    /// The start of a command that is to see the disk.
    package var launcher: [String] { ["nsenter", "--target", "\(holder.pid)", "--mount", "--wd"] }

    private var ballast: String { "/proc/\(holder.pid)/root\(folder)/ballast" }

    /// Uses up that much of the disk, or all that is left.
    package func fill(megabytes: Int = 256) async throws {
        let command = ["dd", "if=/dev/zero", "of=\(ballast)", "bs=1M", "count=\(megabytes)", "oflag=append"]
        try await ChildProcess(command + ["conv=notrunc"], in: parent).waitForExit()
    }

    package func makeRoom() throws { try #require(unlink(ballast) == 0) }
}
