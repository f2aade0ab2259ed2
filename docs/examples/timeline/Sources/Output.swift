import BelfryClient
import Foundation

/// Writes at once, whereas `print` would hold back a prompt.
func say(_ text: String, terminator: String = "\n") {
    FileHandle.standardOutput.write(Data((text + terminator).utf8))
}

/// A post as one line of the timeline.
func describe(_ post: Record<Post>) -> String {
    var line = "\(post.author.record?.username ?? "someone"): \(post.text)"
    if let picture = post.picture { line += " [\(picture.url?.absoluteString ?? "picture")]" }
    // Only the server gives an objectId.
    if post.objectId == nil { line += " (waiting)" }
    // Other users wrote this text, and a terminal would obey control characters in it.
    return line.replacing(/\p{Cc}/, with: " ")
}

/// A write as one line of the queue.
func describe(_ write: PendingWrite) -> String {
    let state = write.failure.map { "set aside: \($0.message)" } ?? "waiting"
    return "\(write.kind) \(write.className ?? "file"): \(state)"
}
