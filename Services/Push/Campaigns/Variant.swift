import ParseModel

/// What is sent, and when. A plain push has one, and an experiment one for each arm.
struct Variant: Sendable {
    /// The plain push that would send it.
    let body: JSONObject
    let schedule: Schedule
    let message: Message

    init(_ body: JSONObject, createdAt: Timestamp, supersedeKey: String?) throws(ParseError) {
        self.body = body
        schedule = try Schedule(body, createdAt: createdAt)
        message = try Message(body, supersedeKey: supersedeKey)
    }
}
