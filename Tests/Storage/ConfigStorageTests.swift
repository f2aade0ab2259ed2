import Foundation
import ParseModel
import Testing

@testable import Storage

@Test(
    arguments: [
        "UPDATE config_version SET body = x'7b7d'", "DELETE FROM config_version",
        "DELETE FROM config_version WHERE id = 2",
        "INSERT OR REPLACE INTO config_version VALUES (1, 0, NULL, NULL, x'5b5d', x'7b7d')",
        "INSERT INTO config_version VALUES (4, 0, NULL, NULL, x'5b5d', x'7b7d')",
    ] as [SQL])
func theDatabaseItselfRefusesToRewriteTheConfigsHistory(statement: SQL) async throws {
    let folder = FileManager.default.temporaryDirectory.appendingPathComponent("belfry-test-\(UUID())")
    defer { try? FileManager.default.removeItem(at: folder) }
    let storage = try await ConfigStorage(folder: folder.path)
    for number in 1...2 {
        try await storage.write {
            try $0.append(number: number, body: ["n": JSON(number)], changed: [], author: nil, message: nil)
        }
    }
    let error = await #expect(throws: StorageError.self) {
        try await storage.database.write { try $0.execute(statement) }
    }
    #expect(error?.description.contains("only be appended") == true)
    #expect(
        try await storage.read { store in try (1...4).map { try store.find(number: $0)?.body } } == [
            ["n": 1], ["n": 2], nil, nil,
        ])
    await storage.close()
}
