import Storage
import Testing

@testable import Push
@testable import ServiceKit

struct AnswerCountTests {
    @Test func aGatewayCannotMakeUpEndlessLabels() {
        let counts = AnswerCounts()
        counts.add((0..<500).map { Verdict.rejected("Reason\($0)") } + [.accepted, .withdrawn], from: .apns)
        let samples = counts.read().flatMap(\.samples).filter { $0.labels.first?.value == "apns" }
        #expect(samples.count == AnswerCounts.mostKinds + 1)
        #expect(samples.map(\.value).reduce(0, +) == 501)
        #expect(samples.first { $0.labels.last?.value == "Other" }?.value == 401)
    }
}
