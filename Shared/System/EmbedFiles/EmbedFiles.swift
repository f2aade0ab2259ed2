import Foundation
import PackagePlugin

/// Compiles the text files in a target's folder `Embedded` into it, so that an installed executable needs nothing
/// beside it. They become `embeddedFiles`, by name.
///
/// SwiftPM's own `.embedInCode` writes an array of bytes, which takes minutes to compile; a string literal does not.
@main
struct EmbedFiles: BuildToolPlugin {
    private static let script = """
        set -e
        output=$1
        shift
        {
            echo 'let embeddedFiles: [String: StaticString] = ['
            for file; do
                printf '"%s": %s\\n' "${file##*/}" '########\"""'
                cat "$file"
                printf '\\n%s,\\n' '\"""########'
            done
            echo ']'
        } >"$output"
        """

    func createBuildCommands(context: PluginContext, target: any Target) throws -> [Command] {
        let folder = target.directoryURL.appending(path: "Embedded")
        let files = try FileManager.default.contentsOfDirectory(atPath: folder.path).sorted().map {
            folder.appending(path: $0)
        }
        let output = context.pluginWorkDirectoryURL.appending(path: "EmbeddedFiles.swift")
        return [
            .buildCommand(
                displayName: "Embedding the files of \(target.name)", executable: URL(filePath: "/bin/sh"),
                arguments: ["-c", Self.script, "sh", output.path] + files.map(\.path), inputFiles: files,
                outputFiles: [output])
        ]
    }
}
