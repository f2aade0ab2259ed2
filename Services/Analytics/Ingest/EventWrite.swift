import AnalyticsModel
import HTTP
import ParseAPI
import ParseCore
import Storage

/// The events of one request, and how it is answered.
struct EventWrite: Sendable {
    var events: [Event]
    /// Set if the request has an `Idempotency-Key`.
    let keyedWrite: KeyedWrite?
    /// Makes the reply from the number of events that were new.
    let reply: @Sendable (Int) -> Response
}

extension [EventWrite] {
    /// Stores the events and the replies of all in one transaction. Returns for each how many of its events were new, or
    /// nil if a reply is stored under its key already.
    ///
    /// The replies go first, so that a repeat is known before it counts. They assume that every event is new, and the few
    /// for which that is wrong are corrected.
    func apply(in tables: AnalyticsTables, limits: Limits, lockTimeout: Duration?) throws -> [Int?] {
        let recorder = EventRecorder(tables: tables, limits: limits, lockTimeout: lockTimeout)
        let replies = compactMap { write in write.keyedWrite?.newReply(write.reply(write.events.count)) }
        var wereAdded = try recorder.add(replies, maxPerOwner: KeyedWrite.maxReplies(limits: limits)).makeIterator()
        let areFirst = map { $0.keyedWrite == nil || wereAdded.next() == true }
        let events = zip(self, areFirst).flatMap { write, isFirst in isFirst ? write.events : [] }
        var areNew = try recorder.record(events)[...]
        return try zip(self, areFirst).map { write, isFirst -> Int? in
            guard isFirst else { return nil }
            let newCount = areNew.prefix(write.events.count).count { $0 }
            areNew = areNew.dropFirst(write.events.count)
            if let keyedWrite = write.keyedWrite, newCount != write.events.count {
                try tables.replies.replaceBody(of: keyedWrite.id, with: write.reply(newCount).body)
            }
            return newCount
        }
    }
}
