import HTTP

/// The module with which a page subscribes to Web Push, and the script that its service worker imports. They are the
/// files in `Embedded`.
enum WebScripts {
    /// They lie under `/push`, so a front door forwards their requests to the push service like any other there.
    ///
    /// - Parameter mount: The segments of the mount point.
    static func files(under mount: [String]) -> [[String]: Response] {
        var files: [[String]: Response] = [:]
        for (name, text) in embeddedFiles {
            var response = Response(status: 200, body: Array(text.description.utf8))
            response.contentType = "text/javascript; charset=utf-8"
            files[mount + ["push", name]] = response
        }
        return files
    }
}
