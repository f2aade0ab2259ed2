import BelfryClient
import Foundation

let app: App
do {
    app = try App(Options(Array(CommandLine.arguments.dropFirst())))
} catch {
    FileHandle.standardError.write(Data("\(error)\n".utf8))
    exit(1)
}

say("Type help for the commands.")
while true {
    say("> ", terminator: "")
    guard let line = readLine() else { break }
    do {
        guard let command = try Command(line) else { continue }
        if case .quit = command { break }
        try await app.run(command)
    } catch {
        say("Error: \(error)")
    }
}
await app.client.close()
