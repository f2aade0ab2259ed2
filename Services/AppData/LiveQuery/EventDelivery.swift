import HTTP
import ParseCore
import Storage

/// Turns one page of changes into each subscriber's events. It can take seconds, so it runs on a thread of its own.
struct EventDelivery: Sendable {
    private typealias Event = (view: SubscriberView, operation: SubscriberView.Operation, change: RowChange)

    /// What one client's queries may take for a page, on top of `timeForOneTest` for each subscription and change.
    private static let timeForClient = Duration.milliseconds(250)
    private static let timeForOneTest = Duration.microseconds(10)
    /// Once a page has taken this long, the remaining clients get `shortTimeForClient` instead.
    private static let longPageTime = Duration.seconds(1)
    private static let shortTimeForClient = Duration.milliseconds(10)

    let page: ChangePage
    /// By session token.
    let callers: [String: Caller]
    let context: LiveQueryContext

    func send(to subscriptions: [Subscription]) {
        let start = ContinuousClock.now
        for ofOneClient in Dictionary(grouping: subscriptions, by: \.client.id).values {
            guard let client = ofOneClient.first?.client, client.socket.isOpen else { continue }
            let views = ofOneClient.sorted { $0.requestId < $1.requestId }.compactMap(viewOrEnd)
            let time = .now - start < Self.longPageTime ? Self.timeForClient : Self.shortTimeForClient
            context.matchTimer.start(allowing: time + Self.timeForOneTest * (views.count * page.changes.count))
            send(through: views, to: client)
        }
    }

    /// Ends a subscription that would be refused if it were made now.
    private func viewOrEnd(_ subscription: Subscription) -> SubscriberView? {
        guard let schema = page.schemas[subscription.query.parseClass] else { return nil }
        do {
            guard schema.isDeclared || subscription.client.isMaster else {
                // Its permissions have gone with it, so there is no telling who may see its last changes.
                throw ParseError(.forbidden, "The class \(schema.parseClass.name) has been deleted.")
            }
            let caller = subscription.sessionToken.flatMap { callers[$0] }
            return try SubscriberView(of: schema, for: subscription, as: caller)
        } catch {
            context.subscriptions.remove(subscription, because: error)
            return nil
        }
    }

    /// All changes are tested before any event is written, since only the testing is timed.
    private func send(through views: [SubscriberView], to client: LiveClient) {
        var events: [Event] = []
        var failures: [(subscription: Subscription, error: any Error)] = []
        for (parseClass, change) in page.changes {
            for view in views where view.subscription.query.parseClass == parseClass {
                guard !failures.contains(where: { $0.subscription === view.subscription }) else { continue }
                do {
                    guard let operation = try view.operation(for: change, timer: context.matchTimer) else { continue }
                    events.append((view, operation, change))
                } catch is MatchTimer.TimeIsUp {
                    return drop(client, stoppedAt: view.subscription)
                } catch {
                    failures.append((view.subscription, error))
                }
            }
        }
        for event in events where client.socket.isOpen {
            event.view.send(event.operation, for: event.change)
            context.metrics.countEvent()
        }
        for failure in failures { context.subscriptions.remove(failure.subscription, because: failure.error) }
    }

    private func drop(_ client: LiveClient, stoppedAt subscription: Subscription) {
        let error = ParseError(.pastLimit, "The queries on this socket take too long to test. Make them simpler.")
        context.metrics.count(.slowQuery)
        context.subscriptions.remove(subscription, because: error)
        client.socket.close(.policyViolation)
    }
}
