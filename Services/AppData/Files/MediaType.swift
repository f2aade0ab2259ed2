import ParseCore

/// The media type that a file is served with. It follows from the extension, and never from what an uploader claims.
struct MediaType {
    /// A browser shows these, and can run no script of theirs. A type's first extension is its usual one.
    private static let shown: KeyValuePairs<String, [String]> = [
        "image/png": ["png"], "image/jpeg": ["jpg", "jpeg", "jpe"], "image/gif": ["gif"], "image/webp": ["webp"],
        "image/avif": ["avif"], "image/heic": ["heic"], "image/heif": ["heif"], "image/bmp": ["bmp"],
        "image/tiff": ["tif", "tiff"], "image/apng": ["apng"], "image/jxl": ["jxl"], "image/x-icon": ["ico"],
        "audio/mpeg": ["mp3"], "audio/mp4": ["m4a"], "audio/x-m4a": ["m4a"], "audio/aac": ["aac"], "audio/wav": ["wav"],
        "audio/x-wav": ["wav"], "audio/ogg": ["ogg", "oga", "opus"], "audio/flac": ["flac"], "audio/webm": ["weba"],
        "audio/x-caf": ["caf"], "audio/x-aiff": ["aif", "aiff"], "audio/amr": ["amr"], "audio/midi": ["mid", "midi"],
        "video/mp4": ["mp4"], "video/x-m4v": ["m4v"], "video/quicktime": ["mov"], "video/webm": ["webm"],
        "video/mpeg": ["mpeg", "mpg"], "video/ogg": ["ogv"], "video/3gpp": ["3gp"], "video/x-msvideo": ["avi"],
        "video/x-matroska": ["mkv"], "video/mp2t": ["ts"], "text/plain": ["txt", "text", "log"],
    ]
    /// HTML, and the forms of XML that a browser opens.
    private static let scriptable: KeyValuePairs<String, [String]> = [
        "text/html": ["html", "htm", "shtml", "shtm"], "application/xhtml+xml": ["xhtml", "xht", "xhtm"],
        "image/svg+xml": ["svg", "svgz"], "application/xml": ["xml", "xsd", "xbl"], "text/xml": ["xml"],
        "application/xslt+xml": ["xslt", "xsl"], "application/rss+xml": ["rss"], "application/atom+xml": ["atom"],
        "application/rdf+xml": ["rdf"], "application/mathml+xml": ["mathml", "mml"],
        "multipart/related": ["mhtml", "mht"], "application/hta": ["hta"],
    ]
    private static let others: KeyValuePairs<String, [String]> = [
        "application/octet-stream": ["bin"], "application/pdf": ["pdf"], "application/json": ["json"],
        "application/zip": ["zip"], "application/gzip": ["gz"], "application/x-tar": ["tar"],
        "application/epub+zip": ["epub"], "application/rtf": ["rtf"], "application/msword": ["doc"],
        "application/vnd.ms-excel": ["xls"], "application/vnd.ms-powerpoint": ["ppt"],
        "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ["docx"],
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ["xlsx"],
        "application/vnd.openxmlformats-officedocument.presentationml.presentation": ["pptx"],
        "application/vnd.apple.pkpass": ["pkpass"], "application/vnd.apple.mpegurl": ["m3u8"],
        "application/vnd.android.package-archive": ["apk"], "text/csv": ["csv"], "text/markdown": ["md"],
        "text/calendar": ["ics"], "text/vcard": ["vcf"], "text/vtt": ["vtt"], "text/css": ["css"],
        "font/ttf": ["ttf"], "font/otf": ["otf"], "font/woff": ["woff"], "font/woff2": ["woff2"],
        "model/vnd.usdz+zip": ["usdz"], "model/gltf-binary": ["glb"],
    ]
    private static let all = Array(shown) + Array(scriptable) + Array(others)

    /// The value of `Content-Type`.
    let header: String
    let isShownInBrowser: Bool

    init(ofFileNamed name: String) {
        let fileExtension = FileName.fileExtension(of: name)
        let type = Self.all.first { $0.value.contains(fileExtension) }?.key ?? "application/octet-stream"
        header = type == "text/plain" ? "text/plain; charset=utf-8" : type
        isShownInBrowser = Self.shown.contains { $0.key == type }
    }

    /// Nil for a type that is not known.
    static func fileExtension(for contentType: String) -> String? {
        let type = contentType.splitBytes(at: ";").first?.trimmed.lowercased()
        return all.first { $0.key == type }?.value.first
    }

    static func canHoldScripts(fileExtension: String) -> Bool {
        scriptable.contains { $0.value.contains(fileExtension) }
    }
}
