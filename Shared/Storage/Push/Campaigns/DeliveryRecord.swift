import ParseCore

/// What a campaign knows of one device: whether the push has been sent to it, and what has gone wrong.
package struct DeliveryRecord: Equatable, Sendable {
    /// The raw values are stored.
    package enum State: Int, Sendable {
        case pending
        /// Its credential was refused, so it is not tried again until the campaign is resumed.
        case blocked
        case sent, failed, cancelled
        /// In an experiment's launch group, and so not targeted. The launch gives the device a record of its own.
        case held
        /// In the holdout, and so not targeted either. No push is ever sent for it.
        case holdout

        package var isTargeted: Bool { self != .held && self != .holdout }
    }

    /// The key of the installation's row.
    package let installation: Int64
    package let deviceType: DeviceType
    /// The installation's revision when it was last seen to match the audience.
    package var revision: Int64
    package var state = State.pending
    /// While it is pending, when it is due. Afterwards, when it got its outcome.
    package var time = Timestamp.epoch
    /// Since when the push may have been on the device: the start of the first try that is not known to have failed.
    package var handedOverAt: Timestamp?
    /// Nil outside an experiment, and in its launch group.
    package var arm: Arm?
    /// Which translation the device was sent, counted from 1; 0 is the plain text.
    package var translation = 0
    package var isOpened = false
    /// Failures that concerned this device alone. There is a limit to them.
    package var attempts = 0
    /// How often the gateway was down or asked for a pause. That lengthens the back-off, but uses no attempt.
    package var gatewayWaits = 0
    /// With how many credentials the gateway has rejected the token.
    package var credentialsTried = 0
    /// The badge that this campaign has stored on the installation, so that a retry does not raise it again.
    package var badge: Int?
    /// Why it failed or was cancelled or, while it is pending, why its last try failed.
    package var reason: String?

    package init(installation: Int64, deviceType: DeviceType, revision: Int64) {
        self.installation = installation
        self.deviceType = deviceType
        self.revision = revision
    }
}
