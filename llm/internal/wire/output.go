package wire

import (
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
)

// ReadOutputFormat reads a member that constrains the output: {"type":"text"},
// {"type":"json_object"}, or a schema in the member or under its json_schema.
func ReadOutputFormat(req *llm.Request, format rawjson.Value) {
	kind := format.Get("type")
	if !format.IsSet() || kind.Is("text") {
		return
	}
	req.Structured = true
	if kind.Is("json_object") || kind.Is("json_schema") {
		DemandJSON(req, format.Get("schema"))
		DemandJSON(req, format.Get("json_schema").Get("schema"))
	}
}

// DemandJSON notes that the output must be JSON, and must satisfy the schema if
// that is set. vLLM also takes a schema inside a string.
func DemandJSON(req *llm.Request, schema rawjson.Value) {
	switch {
	case schema.IsString():
		req.OutputSchema = []byte(schema.Text())
	case schema.IsSet():
		req.OutputSchema = schema.Raw()
	case req.OutputSchema == nil:
		req.OutputSchema = []byte("{}")
	}
}

// ReadStrictTool notes the schema, under the given name, of a tool that is strict.
func ReadStrictTool(req *llm.Request, tool rawjson.Value, schemaName string) {
	if schema := tool.Get(schemaName); tool.Get("strict").IsTrue() && schema.IsSet() {
		req.StrictTools = append(req.StrictTools, Raw(tool.Get("name").Text(), schema.Raw()))
	}
}
