package table

import (
	"encoding/json/jsontext"
	"strings"

	"github.com/tidwall/gjson"
)

func nextObject(in *lines, shapes []*Shape) (Row, error) {
	line := ""
	for line == "" || isRemark(line) {
		text, err := in.next()
		if err != nil {
			return Row{}, err
		}
		line = strings.TrimSpace(text)
	}
	raw := jsontext.Value(line)
	// Logs that cut a text short leave half of a surrogate pair behind.
	if raw.Kind() != '{' || !raw.IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) {
		return Row{}, lineError(in.number, "this is not one whole JSON object; JSON Lines has one on each line")
	}
	var names, cells []string
	for name, value := range gjson.Parse(line).ForEach {
		names, cells = append(names, name.Str), append(cells, value.String())
	}
	found, err := fit(names, shapes)
	if err != nil {
		return Row{}, lineError(in.number, "%w", err)
	}
	if found == nil {
		return Row{}, lineError(in.number, "the object needs the fields %s", describe(shapes))
	}
	row := found.row(in.number, cells)
	row.JSON = raw
	return row, nil
}
