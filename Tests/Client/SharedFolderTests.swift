import APITestSupport
import ClientDriver
import Platform
import Testing

/// An app and its extension: two processes with one folder.
struct SharedFolderTests {
    @Test func twoProcessesShareTheUserAndThePinsAndSendEachWriteOnce() async throws {
        try await TestApp.run { app in
            let proxy = try app.proxy(.delay(5))
            async let starting = app.process(through: proxy)
            let widget = try await app.process(through: proxy)
            let main = try await starting
            try await main.run(.signUp(name: "ana"))
            try await main.run(.create(name: "tally", edits: []))
            try await withThrowingDiscardingTaskGroup { group in
                for (name, process) in [("main", main), ("widget", widget)] {
                    group.addTask {
                        for number in 0..<10 {
                            let edits: [Edit] = [.increment(by: 1), .log(entry: "\(name)\(number)")]
                            try await process.run(.update(name: "tally", edits: edits))
                        }
                    }
                }
            }
            #expect(try await widget.run(.drain).setAside == [])

            let rows = try await app.items()
            #expect(rows.map(\.count) == [20])
            for (name, process) in [("main", main), ("widget", widget)] {
                #expect(rows.first?.log?.filter { $0.hasPrefix(name) } == (0..<10).map { "\(name)\($0)" })
                #expect(try await process.run(.find(from: .pins)).rows == rows)
            }
            let writes = proxy.writes.current
            #expect(writes.count == 21)
            for header in ["X-Parse-Installation-Id", "X-Parse-Session-Token"] {
                #expect(Set(writes.map { $0.header(header) }).map { $0 != nil } == [true])
            }
        }
    }

    @Test(arguments: [false, true]) func theOtherProcessTakesOverFromASenderThatIsKilled(isCommitted: Bool) async throws
    {
        try await TestApp.run { app in
            let proxy = try app.proxy()
            let main = try await app.process(through: proxy)
            try await main.run(.create(name: "tally", edits: []))
            try await main.run(.drain)
            proxy.set(isCommitted ? .holdReply : .holdRequest)
            try await main.run(.update(name: "tally", edits: [.increment(by: 1), .log(entry: "main")]))
            try await waitUntil("the write to be on the wire") {
                proxy.writes.current.count == 2 && proxy.answered.current.count == (isCommitted ? 2 : 1)
            }
            let widget = try await app.process(through: proxy)
            try await widget.run(.update(name: "tally", edits: [.increment(by: 10), .log(entry: "widget")]))
            #expect(proxy.writes.current.count == 2)

            try await main.kill()
            try await waitUntil("the other to send it") { proxy.writes.current.count == 3 }
            proxy.set(nil)
            #expect(try await widget.run(.drain).setAside == [])
            try await waitUntil("the dead sender's request") { proxy.answered.current.count == 4 }
            let rows = try await app.items()
            #expect(rows.map(\.count) == [11] && rows.first?.log == ["main", "widget"])
            #expect(try await widget.run(.find(from: .pins)).rows == rows)
        }
    }

    @Test func theOtherProcessTakesOverFromASenderThatIsSuspended() async throws {
        try await TestApp.run { app in
            let proxy = try app.proxy()
            let main = try await app.process(through: proxy)
            try await main.run(.create(name: "tally", edits: []))
            try await main.run(.drain)
            proxy.set(.holdReply)
            try await main.run(.update(name: "tally", edits: [.increment(by: 1)]))
            try await waitUntil("the commit") { proxy.answered.current.count == 2 }
            // iOS does not let a process stay suspended within a transaction, which would keep the other from starting.
            let widget: ClientProcess = try await eventually("the other to start") {
                main.suspend()
                if let widget = try? await app.process(through: proxy) { return widget }
                main.resume()
                return nil
            }
            proxy.set(nil)
            try await widget.run(.update(name: "tally", edits: [.increment(by: 10)]))
            #expect(try await widget.run(.drain).setAside == [])

            main.resume()
            #expect(try await main.run(.drain).setAside == [])
            let rows = try await app.items()
            #expect(rows.map(\.count) == [11] && proxy.writes.current.count == 4)
            #expect(try await main.run(.find(from: .pins)).rows == rows)
        }
    }
}
