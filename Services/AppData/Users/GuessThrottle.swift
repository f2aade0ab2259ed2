import HTTP
import ParseCore
import Storage

/// Limits the wrong passwords that can be tried, on all replicas together.
///
/// It counts by the name that was typed, whether or not a user has it, so being throttled tells nothing of who exists.
/// An address from which the name has lately logged in is bound only by its own failures for that name. So strangers
/// cannot keep the owner out, and others behind the same address cannot either, short of guessing at that very name.
struct GuessThrottle: Sendable {
    private struct Limit {
        let counter: ThrottleCounter
        let maxFailures: Int

        init(_ maxFailures: Int, of name: [String], minutes: Int) {
            self.maxFailures = maxFailures
            counter = ThrottleCounter(["guesses"] + name, window: .seconds(60 * minutes))
        }
    }

    private let ofName: Limit
    /// These three are nil if the client's address is not known.
    private var ofAddress: Limit?
    private var ofNameAtAddress: Limit?
    private var successes: ThrottleCounter?

    init(name: String, client: IPAddress?) {
        ofName = Limit(20, of: ["name", name], minutes: 1)
        guard let address = client.map({ String($0.subscriber) }) else { return }
        ofAddress = Limit(100, of: ["address", address], minutes: 10)
        ofNameAtAddress = Limit(10, of: ["name at address", name, address], minutes: 10)
        successes = ThrottleCounter(["log-ins", name, address], window: .seconds(30 * 86_400))
    }

    /// Throws if no more guesses may be answered. In a write, others at the same name then wait for this one.
    func check(in tables: AppDataTables) throws {
        let throttles = tables.throttles
        try throttles.lock(ofName.counter)
        let isKnownAddress = try successes.map(throttles.total(of:)) ?? 0 > 0
        let limits = isKnownAddress ? [ofNameAtAddress] : [ofNameAtAddress, ofAddress, ofName]
        for limit in limits.compactMap(\.self) where try throttles.total(of: limit.counter) >= limit.maxFailures {
            throw ParseError(.tryLater, "There have been too many failed log-ins. Try again later.", status: 429)
        }
    }

    func recordFailure(in tables: AppDataTables) throws {
        for limit in [ofName, ofNameAtAddress, ofAddress].compactMap(\.self) {
            try tables.throttles.increment(limit.counter)
        }
    }

    /// For a caller who has proved to be the owner.
    func recordSuccess(in tables: AppDataTables) throws {
        guard let successes, let ofNameAtAddress else { return }
        try tables.throttles.clear(ofNameAtAddress.counter)
        // Starting the count again makes its window run from now.
        try tables.throttles.clear(successes)
        try tables.throttles.increment(successes)
    }
}
