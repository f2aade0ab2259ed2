import ParseCore

extension Timestamp {
    /// The time to live of a push that expires at this time, in whole seconds.
    func seconds(after now: Timestamp, upTo limit: Int) -> Int {
        min(max(Int((milliseconds - now.milliseconds) / 1000), 0), limit)
    }
}
