import ParseModel
import Platform
import ServiceKit
import Storage

/// Starts planning each campaign when its time comes.
struct Planner: Sendable {
    private static let mostAtOnce = 256
    /// How soon it notices a campaign that another process has stored.
    private static let pollInterval = Duration.seconds(1)

    let context: PushContext
    private let underWay = Locked<Set<Int64>>([])

    init(context: PushContext) { self.context = context }

    func run() async {
        await withDiscardingTaskGroup { plans in
            await repeatUntilCancelled("Looking for pushes to plan") {
                let (keys, pause) = try await findDueCampaigns()
                for key in keys { plans.addTask { await plan(key) } }
                await context.planning.wait(upTo: pause)
            }
        }
    }

    private func findDueCampaigns() async throws -> (keys: [Int64], pause: Duration) {
        let busy = underWay.current
        let (waiting, now) = try await context.storage.read {
            (try $0.campaigns.toPlan(limit: Self.mostAtOnce), $0.now)
        }
        let due = waiting.filter { $0.planAt <= now && !busy.contains($0.key) }.prefix(
            max(0, Self.mostAtOnce - busy.count)
        ).map(\.key)
        underWay.withLock { $0.formUnion(due) }
        // With a full list there may be more behind it, which no signal will announce.
        let longestPause =
            waiting.last.map { waiting.count == Self.mostAtOnce && $0.planAt <= now } == true
            ? .milliseconds(5) : Self.pollInterval
        return (due, min(waiting.first { $0.planAt > now }.map { $0.planAt - now } ?? longestPause, longestPause))
    }

    private func plan(_ key: Int64) async {
        defer { underWay.withLock { _ = $0.remove(key) } }
        do {
            try await Plan(key: key, context: context).run()
        } catch let error as ParseError {
            _ = try? await context.storage.writeInTurn { tables in
                try tables.campaigns.find(key: key).map { try tables.fail($0, because: error) }
            }
        } catch  where !Task.isCancelled {
            Log.recurring(.error, "Planning a push failed, and will be tried again: \(error)")
            try? await Task.sleep(for: .seconds(1))
        } catch {
            return  // Stopping. The cursor is stored, so the next start goes on from there.
        }
    }
}
