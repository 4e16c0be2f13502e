package cache

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"github.com/reprise-proxy/reprise/internal/bounded"
	"github.com/reprise-proxy/reprise/prompt/task"
	"github.com/reprise-proxy/reprise/prompt/template"
)

func TestInstructionsThatAreReadInStretchesSetTheSameTask(t *testing.T) {
	c, random := &Cache{instructions: bounded.New[xxh3.Uint128, task.Signs](1000)}, rand.New(rand.NewPCG(1, 2))
	sentences := []string{"Answer the customers' questions.", "Translate the user's text into French.", "Extract the dates.", "Reply in JSON."}
	tasks := 0
	for range 200 {
		var lines []string
		for i := range 100 {
			lines = append(lines, fmt.Sprintf("Room %d opened in 1921.", i))
		}
		for range random.IntN(3) {
			lines[random.IntN(len(lines))] = sentences[random.IntN(len(sentences))]
		}
		text := template.Text{Text: strings.Join(lines, "\n")}
		require.Equal(t, text.Task(), c.taskIn(text))
		tasks += min(1, len(text.Task()))
	}
	require.InDelta(t, 100, tasks, 80)
}
