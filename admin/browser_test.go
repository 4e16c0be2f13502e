package admin_test

import (
	"context"
	"encoding/json/v2"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/testenv/chromium"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page in this folder")

type browser struct {
	t   *testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) browser {
	ctx := chromium.Open(t)
	require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800)))
	return browser{t, ctx}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, steps...))
}

// script quotes its arguments for JavaScript.
func script(format string, args ...any) string {
	quoted := make([]any, len(args))
	for i, arg := range args {
		quoted[i], _ = json.Marshal(arg)
	}
	return fmt.Sprintf(format, quoted...)
}

func (b browser) holds(condition string) bool {
	b.t.Helper()
	holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")"))
	require.NoError(b.t, err, condition)
	return holds
}

func (b browser) await(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !b.holds(condition); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			page, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
			b.t.Fatalf("never true: %s\n%s", condition, page)
		}
	}
}

func (b browser) see(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.await(script("document.body.innerText.includes(%s)", text))
	}
}

// press works a link or a button by keyboard.
func (b browser) press(label string) {
	b.t.Helper()
	b.await(script(`((e) => (e?.focus(), e && document.activeElement === e && !e.closest("[aria-busy]")))(
		[...document.querySelectorAll("a, button, summary")].find((e) => e.textContent === %s))`, label))
	b.do(chromedp.KeyEvent("\r"))
}

func (b browser) visit(link, title string) {
	b.t.Helper()
	b.press(link)
	b.await(script(`document.querySelector("h1")?.textContent === %s`, title))
}

func (b browser) enter(name, value string) {
	b.t.Helper()
	b.await(script(`((e) => e && (e.value = %s, true))(document.getElementsByName(%s)[0])`, value, name))
}

// open loads a page afresh.
func (b browser) open(url, page string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url + "/#" + page))
}

// choose sets a control, and tells the page so.
func (b browser) choose(selector, value string) {
	b.t.Helper()
	b.await(script(`((e) => e && (e.value = %s, e.dispatchEvent(new Event("change"))))(document.querySelector(%s))`, value, selector))
}

func (b browser) count(selector string, n int) {
	b.t.Helper()
	b.await(script(`document.querySelectorAll(%s).length === %s`, selector, n))
}

func (b browser) seeNo(text string) {
	b.t.Helper()
	b.await(script("!document.body.innerText.includes(%s)", text))
}

// check holds a page to the width of a laptop and of a phone, the one light
// and the other dark, and makes sure that no text became markup.
func (b browser) check(name string) {
	b.t.Helper()
	require.False(b.t, b.holds(`window.injected || document.querySelector("main img, main script, main b")`))
	for _, screen := range []struct {
		name, scheme  string
		width, height int64
	}{{"phone", "dark", 375, 740}, {"laptop", "light", 1280, 800}} {
		b.do(chromedp.EmulateViewport(screen.width, screen.height), chromedp.Func(func(ctx context.Context, tab *chromedp.Target) error {
			scheme := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}}
			_, err := cdp.Call(ctx, tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: scheme})
			return err
		}))
		require.True(b.t, b.holds("document.documentElement.scrollWidth <= innerWidth"), "%s is wider than a %s", name, screen.name)
		if *screenshots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			require.NoError(b.t, err)
			require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+screen.name+".png"), picture, 0o644))
		}
	}
}
