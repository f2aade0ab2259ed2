import APITestSupport
import ParseCore
import Testing

extension LimitRow {
    private static let withAppData: JSONObject = ["appData": true, "allowClientClassCreation": true]

    static let appData: [LimitRow] = [
        LimitRow(name: "objectBytes", otherSettings: withAppData) { trial in
            try await trial.expectEdge(slack: 20, far: 10 * trial.limit) {
                try await trial.belfry.client.post("/classes/Note", ["text": .filler($0)])
            }
        },
        LimitRow(name: "findRows", lowered: 200, otherSettings: withAppData) { trial in
            let create: JSON = ["method": "POST", "path": "/parse/classes/Note"]
            try await trial.master.post("/batch", ["requests": .list(2 * trial.limit) { _ in create }])
            try await trial.expectEdge(far: 1_000_000_000) {
                try await trial.belfry.client.get("/classes/Note", ["limit": JSON($0)])
            }
        },
        LimitRow(name: "findReplyBytes", lowered: 1_000_000, otherSettings: withAppData) { trial in
            let rowBytes = trial.limit / 10
            for _ in 0..<30 { try await trial.master.post("/classes/Note", ["text": .filler(rowBytes)]) }
            #expect(try await trial.belfry.client.get("/classes/Note", ["limit": 9]).status == 200)
            for count in [10, 30] {
                trial.expectRefusal(try await trial.belfry.client.get("/classes/Note", ["limit": JSON(count)]))
            }
        },
        LimitRow(name: "classes", lowered: 20, otherSettings: withAppData) { trial in
            for number in 0..<trial.limit {
                #expect(try await trial.belfry.client.post("/classes/Class\(number)").status == 201)
            }
            trial.expectRefusal(try await trial.belfry.client.post("/classes/OneMore"))
            #expect(try await trial.master.post("/classes/OneMore").status == 201)
        },
    ]
}
