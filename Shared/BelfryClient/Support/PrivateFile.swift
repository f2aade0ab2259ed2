import Foundation

/// Files that only the process's own account can read.
enum PrivateFile {
    /// Does nothing if the file exists. It must not even open one, since closing it would drop SQLite's locks.
    static func create(at url: URL) throws {
        let descriptor = open(url.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0o600)
        guard descriptor >= 0 || errno == EEXIST else { throw failure(at: url) }
        if descriptor >= 0 { close(descriptor) }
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
            code == ENOSPC ? .diskFull : .storage, "Cannot write \(url.path): \(String(cString: strerror(code))).")
    }
}
