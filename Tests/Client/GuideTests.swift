import BelfryClient
import Foundation
import Testing

struct GuideTests {
    /// The other examples never end, or name a server of their own, and are only compiled.
    @MainActor @Test func theExamplesRun() async throws {
        try await TestApp.run { app in
            let guide = Guide(client: try app.client(), folder: URL(fileURLWithPath: app.folder))
            try await guide.saveAndDelete()
            try await guide.signUp()
            try await guide.writeOffline()
            try await guide.query()
            try await guide.pin()
            try await guide.cache()
            await guide.showList()
            #expect(try await app.rows("Post").map { $0["caption"] as? String } == ["Mine", "Gull"])
        }
    }
}
