import FoundationEssentials
import Glibc

/// Files and folders, by path.
///
/// What calls the C library here does so because `FileManager` and `Data` behave otherwise: they do not follow a
/// symbolic link for its attributes, refuse to read a pipe, remove a folder with all that is in it, will not rename
/// over a file, and can neither create a file that is private from the start nor sync a folder.
package enum Files {
    package static func exists(_ path: String) -> Bool { FileManager.default.fileExists(atPath: path) }

    /// In bytes; nil if there is no such file.
    package static func size(of path: String) -> Int? {
        var status = stat()
        return stat(path, &status) == 0 ? Int(status.st_size) : nil
    }

    package static func isWritableFolder(_ path: String) -> Bool { access(path + "/.", W_OK | X_OK) == 0 }

    package static func isReadableByAll(_ path: String) -> Bool {
        var status = stat()
        return stat(path, &status) == 0 && status.st_mode & S_IROTH != 0
    }

    /// Reads a small file, such as settings or a key, whole.
    package static func read(_ path: String, limit: Int = 16 << 20) throws(SystemError) -> [UInt8] {
        let file = open(path, O_RDONLY | O_CLOEXEC)
        guard file >= 0 else { throw SystemError("Cannot read \(path)") }
        defer { close(file) }
        var contents: [UInt8] = []
        var buffer = [UInt8](repeating: 0, count: 16_384)
        while contents.count <= limit {
            let count = Glibc.read(file, &buffer, buffer.count)
            if count == 0 { return contents }
            guard count > 0 else { throw SystemError("Cannot read \(path)") }
            contents += buffer[..<count]
        }
        throw SystemError("Cannot read \(path)", code: EFBIG)
    }

    /// Writes a file that only its owner can read. Unless `replacing`, an existing file is an error.
    package static func writePrivate(_ bytes: [UInt8], to path: String, replacing: Bool) throws(SystemError) {
        let file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (replacing ? O_TRUNC : O_EXCL), 0o600)
        guard file >= 0 else { throw SystemError("Cannot write \(path)") }
        defer { close(file) }
        guard write(bytes, to: file) else { throw SystemError("Cannot write \(path)") }
    }

    /// Creates a folder, and any missing parents, that only the owner can enter.
    package static func createFolder(_ path: String) throws(SystemError) {
        guard !exists(path) else { return }
        let parent = folder(of: path)
        if parent != path { try createFolder(parent) }
        guard mkdir(path, 0o700) == 0 || errno == EEXIST else { throw SystemError("Cannot create the folder \(path)") }
    }

    /// The names in a folder, sorted. Nil for anything else, and for a folder that cannot be read.
    package static func names(in folder: String) -> [String]? {
        try? FileManager.default.contentsOfDirectory(atPath: folder).sorted()
    }

    package static func isEmptyFolder(_ path: String) -> Bool {
        (try? FileManager.default.contentsOfDirectory(atPath: path))?.isEmpty == true
    }

    package static func remove(_ path: String) throws(SystemError) {
        guard unlink(path) == 0 || errno == ENOENT else { throw SystemError("Cannot remove \(path)") }
    }

    package static func rename(_ path: String, to newPath: String) throws(SystemError) {
        guard Glibc.rename(path, newPath) == 0 else { throw SystemError("Cannot write \(newPath)") }
    }

    /// Makes the folder's list of files survive a power cut.
    package static func syncFolder(_ path: String) throws(SystemError) {
        let folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
        guard folder >= 0 else { throw SystemError("Cannot read \(path)") }
        defer { close(folder) }
        guard fsync(folder) == 0 else { throw SystemError("Cannot write \(path)") }
    }

    // These three work on the text alone. A `URL` would expand `~`, and messages must repeat a path as it was given.

    package static func name(of path: String) -> String { String(path.split(separator: "/").last ?? "") }

    package static func folder(of path: String) -> String {
        guard let slash = path.lastIndex(of: "/") else { return "." }
        return slash == path.startIndex ? "/" : String(path[..<slash])
    }

    package static func path(_ path: String, relativeTo folder: String) -> String {
        path.hasPrefix("/") || folder == "." ? path : "\(folder)/\(path)"
    }

    /// The bytes that can still be written to the file system that holds `path`.
    package static func freeSpace(at path: String) -> UInt64? { fileSystemAttribute(.systemFreeSize, at: path) }

    /// The capacity in bytes of the file system that holds `path`.
    package static func diskSize(at path: String) -> Int? {
        // Some file systems do not tell, and say 0.
        guard let size = fileSystemAttribute(.systemSize, at: path), size > 0 else { return nil }
        return Int(clamping: size)
    }

    private static func fileSystemAttribute(_ key: FileAttributeKey, at path: String) -> UInt64? {
        (try? FileManager.default.attributesOfFileSystem(forPath: path))?[key] as? UInt64
    }

    /// Writes all of `bytes`. It returns false, with `errno` set, if that fails.
    @discardableResult
    static func write(_ bytes: [UInt8], to file: Int32) -> Bool {
        var rest = bytes[...]
        while !rest.isEmpty {
            let count = rest.withUnsafeBytes { Glibc.write(file, $0.baseAddress, $0.count) }
            guard count >= 0 || errno == EINTR else { return false }
            rest = rest.dropFirst(max(count, 0))
        }
        return true
    }
}
