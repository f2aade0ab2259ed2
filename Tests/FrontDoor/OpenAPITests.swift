import ParseModel
import Testing

@testable import FrontDoor

@Test func theOpenAPIFileIsEmbedded() throws {
    #expect(try JSON(parsing: try #require(embeddedFiles["openapi.json"]).description)["openapi"] == "3.1.0")
}
