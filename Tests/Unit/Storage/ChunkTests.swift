import ParseCore
import Testing

@testable import Storage

@Test func recordsComeBackAsTheyWerePacked() throws {
    var records = [1, 2, 3, 1 << 40].map { DeliveryRecord(installation: $0, deviceType: .watchos, revision: $0) }
    records[0].state = .failed
    records[0].reason = "Unregistered"
    records[0].time = Timestamp(milliseconds: 1_900_000_000_000)
    records[0].handedOverAt = Timestamp(milliseconds: 1_899_999_999_000)
    records[0].arm = .a

    records[1].state = .blocked
    records[1].badge = 0
    records[1].attempts = 3
    records[1].gatewayWaits = 300
    records[1].credentialsTried = 1

    records[2].arm = .b
    records[2].translation = 500
    records[2].isOpened = true

    records[3].state = .held

    #expect(try [DeliveryRecord](packed: records.packed) == records)
    #expect(throws: StorageError.self) { try [DeliveryRecord](packed: Array(records.packed.dropLast())) }
}

@Test(arguments: [ExperimentState.Launch.pending, .launched(.b, pushId: "launch"), .cancelled(reason: "Superseded")])
func anExperimentComesBackAsItWasStored(launch: ExperimentState.Launch) {
    var state = ExperimentState()
    state.split.tested = 20
    state.split.held = 80
    state.split.surplusOfArmA = [1, -1, 0, 1]
    state.launch = launch
    #expect(ExperimentState(storedForm: state.storedForm) == state)
}

@Test func anExperimentOfFormat1HasNoSurplusOnLaterGateways() {
    var state = ExperimentState()
    state.split.surplusOfArmA = [1, -1]
    #expect(ExperimentState(storedForm: state.storedForm).split.surplusOfArmA == [1, -1, 0, 0])
}
