import Foundation

/// Files that only the process's own account can read.
enum PrivateFile {
    /// Has `fill` write the file under another path, and then gives it its name, unless another process has been first.
    static func create(at url: URL, fill: (_ path: String) throws -> Void) throws {
        let temporary = url.appendingPathExtension(UUID().uuidString).path
        let descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0o600)
        guard descriptor >= 0 else { throw failure(at: url) }
        close(descriptor)
        defer { unlink(temporary) }
        try fill(temporary)
        guard link(temporary, url.path) == 0 || errno == EEXIST else { throw failure(at: url) }
    }

    /// After a crash, the file has either its old content or the new.
    static func replace(at url: URL, with data: Data) throws {
        let temporary = url.appendingPathExtension(UUID().uuidString)
        let descriptor = open(temporary.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0o600)
        guard descriptor >= 0 else { throw failure(at: url) }
        defer {
            close(descriptor)
            unlink(temporary.path)
        }
        var rest = data[...]
        while !rest.isEmpty {
            let written = rest.withUnsafeBytes { write(descriptor, $0.baseAddress, $0.count) }
            guard written > 0 else { throw failure(at: url) }
            rest = rest.dropFirst(written)
        }
        guard fsync(descriptor) == 0, rename(temporary.path, url.path) == 0 else { throw failure(at: url) }
    }

    private static func failure(at url: URL) -> BelfryError {
        let code = errno
        return BelfryError(
            [ENOSPC, EDQUOT].contains(code) ? .diskFull : .storage,
            "Cannot write \(url.path): \(String(cString: strerror(code))).")
    }
}
