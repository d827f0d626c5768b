package pipeline

import "bytes"

// ReportData returns the JSON that [ReadReport] takes for a call's report, or nil.
// It is for roles whose reports also hold a document.
func ReportData(ticket string, file []byte, message string) []byte {
	for _, data := range [][]byte{file, lastJSONBlock(message)} {
		if decodeReport(ticket, data) != nil {
			return bytes.TrimPrefix(data, []byte("\ufeff"))
		}
	}
	return nil
}
