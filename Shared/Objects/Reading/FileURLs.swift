import ParseAPI
import ParseCore

/// Makes the URLs from which files are downloaded.
package struct FileURLs: Sendable {
    private let prefix: String

    /// - Parameter serverURL: The URL of the mount point.
    package init(serverURL: String, appId: String) { prefix = "\(serverURL)/files/\(appId.percentEncoded())/" }

    package func url(ofFileNamed name: String) -> String { prefix + name.percentEncoded() }
}

extension ParseRequest {
    package var fileURLs: FileURLs { FileURLs(serverURL: serverURL, appId: server.settings.keys.appId) }

    /// A value of the class as it is sent out. Installations keep their files' URLs as they were saved.
    func addingFileURLs(to value: JSON, isAppData: Bool) -> JSON {
        isAppData ? value.withFileURLs { fileURLs.url(ofFileNamed: $0) } : value
    }
}
