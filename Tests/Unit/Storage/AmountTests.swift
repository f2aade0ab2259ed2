import ParseCore
import Storage
import Testing

@Suite struct AmountTests {
    @Test(
        arguments: [
            ("19.99", "19.99"), ("-5", "-5"), ("+5.50", "5.5"), (".5", "0.5"), ("5.", "5"), ("007", "7"), ("-0.0", "0"),
            ("1e-3", "0.001"), ("1.5E+3", "1500"), ("0e9999", "0"), ("1e-9999", "0"), ("-0.05", "-0.05"),
            ("0.30000000000000004", "0.3"), ("0.0000000000005", "0.000000000001"), ("0.00000000000049", "0"),
            ("18446744073709551615", "18446744073709551615"),
            ("", nil), ("-", nil), (".", nil), ("1,299", nil), ("$5", nil), ("5 ", nil), ("NaN", nil), ("inf", nil),
            ("0x10", nil), ("1e", nil), ("e5", nil), ("1.2.3", nil), ("1e20", nil), ("1e99999", nil), ("١٢", nil),
        ] as [(String, String?)])
    func onlyADecimalNumberIsAnAmount(text: String, expected: String?) {
        #expect(Amount(text)?.description == expected)
    }

    @Test func sumsAreExact() throws {
        let tenth = try #require(Amount("0.1"))
        #expect((0..<1000).reduce(Amount.zero) { sum, _ in sum + tenth }.json == 100)
        #expect((tenth * 3).json.text == "0.3")
        #expect((tenth - tenth * 3).description == "-0.2")
        #expect((tenth * -20).divided(by: 3)?.description == "-0.666666666667")
        #expect(tenth.divided(by: 0) == nil)
        #expect(Amount("9007199254740993")?.json.text == "9007199254740993")
    }

    @Test func aSumThatOverflowsStopsAtALimitThatCanBeStored() throws {
        let huge = try #require(Amount("9e19")) * .max
        #expect(huge + huge == huge && huge * -2 == Amount.zero - huge)
        #expect(Amount(stored: huge.description) == huge)
        #expect(huge.divided(by: .max) != nil)
    }
}
