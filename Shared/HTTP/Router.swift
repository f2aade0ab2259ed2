/// Finds what serves a method and path. The first pattern that fits wins.
///
/// In a pattern such as `classes/_Installation/:id`, words match in any letter case, class names (which start
/// with `_`) match exactly, and `:name` captures a segment.
package struct Router<Destination: Sendable>: Sendable {
    private enum Segment {
        case word(String)
        case className(String)
        case capture

        init(_ text: Substring) {
            self =
                text.hasPrefix(":")
                ? .capture : text.hasPrefix("_") ? .className(String(text)) : .word(text.lowercased())
        }
    }

    private var entries: [String: [(pattern: [Segment], destination: Destination)]] = [:]

    package init() {}

    package mutating func add(_ method: String, _ pattern: String, _ destination: Destination) {
        entries[method, default: []].append((pattern.split(separator: "/").map(Segment.init), destination))
    }

    package func match(_ method: String, _ path: [String]) -> (destination: Destination, captures: [String])? {
        let words = path.map { $0.lowercased() }
        for entry in entries[method] ?? [] where entry.pattern.count == path.count {
            let fits = entry.pattern.indices.allSatisfy { index in
                switch entry.pattern[index] {
                case .word(let word): word == words[index]
                case .className(let name): name == path[index]
                case .capture: true
                }
            }
            guard fits else { continue }
            return (
                entry.destination, zip(entry.pattern, path).compactMap { if case .capture = $0 { $1 } else { nil } }
            )
        }
        return nil
    }
}
