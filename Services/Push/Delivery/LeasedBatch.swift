import ParseCore

/// The devices of one leased chunk that are to be sent to now.
struct LeasedBatch: Sendable {
    let chunkId: Int64
    let campaignKey: Int64
    /// Identifies this lease. Results are stored only while the chunk still has the same token.
    let fencingToken: Int64
    let campaign: PreparedCampaign
    let pushes: [OutgoingPush]
    /// Whether the chunk has devices that the push has been sent to already.
    let hasReachedOthers: Bool
    /// The messages of the configuration errors that the campaign has met, by their scope.
    let configurationErrors: JSONObject
    /// When the campaign was last resumed, as of the lease.
    let resumedAt: Timestamp?
}
