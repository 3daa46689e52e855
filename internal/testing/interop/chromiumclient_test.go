package interop

import (
	"bufio"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/onceberg/onceberg/internal/testing/testenv"
)

// chromium is a headless browser with one tab. It speaks the DevTools protocol on a pipe, and can look up no host.
type chromium struct {
	t       *testing.T
	to      *os.File
	from    *bufio.Reader
	session string
	sent    int
	events  []devtoolsMessage
}

type devtoolsMessage struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

type parameters = map[string]any

func startChromium(t *testing.T) *chromium {
	cmd := exec.Command(testenv.Chromium(t), "--headless", "--remote-debugging-pipe", "--user-data-dir="+t.TempDir(),
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // It does not start as root otherwise.
	}
	commands, to, err := os.Pipe()
	check(t, err)
	from, replies, err := os.Pipe()
	check(t, err)
	cmd.ExtraFiles = []*os.File{commands, replies}
	cmd.Stderr = t.Output()
	check(t, cmd.Start())
	commands.Close()
	replies.Close()
	t.Cleanup(func() {
		to.Close() // That ends the browser.
		stuck := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
		defer stuck.Stop()
		_ = cmd.Wait()
		from.Close()
	})
	check(t, from.SetReadDeadline(time.Now().Add(10*time.Minute)))

	c := &chromium{t: t, to: to, from: bufio.NewReader(from)}
	var tab struct{ TargetID, SessionID string }
	c.call("Target.createTarget", parameters{"url": "about:blank"}, &tab)
	c.call("Target.attachToTarget", parameters{"targetId": tab.TargetID, "flatten": true}, &tab)
	c.session = tab.SessionID
	for _, domain := range []string{"Page", "Network", "Log", "Runtime"} {
		c.call(domain+".enable", parameters{}, nil)
	}
	return c
}

func (c *chromium) receive() (m devtoolsMessage) {
	c.t.Helper()
	text := must(c.from.ReadString(0))(c.t)
	check(c.t, json.Unmarshal([]byte(strings.TrimSuffix(text, "\x00")), &m))
	if m.Method == "Page.javascriptDialogOpening" {
		c.t.Fatalf("the page ran a script that opened a dialog: %s", m.Params)
	}
	if m.Method != "" {
		c.events = append(c.events, m)
	}
	return m
}

func (c *chromium) call(method string, params parameters, result any) {
	c.t.Helper()
	c.sent++
	command := parameters{"id": c.sent, "method": method, "params": params}
	if c.session != "" {
		command["sessionId"] = c.session
	}
	must(c.to.Write(append(must(json.Marshal(command))(c.t), 0)))(c.t)
	reply := c.receive()
	for reply.ID != c.sent {
		reply = c.receive()
	}
	if reply.Error != nil {
		c.t.Fatalf("%s: %s", method, reply.Error)
	}
	if result != nil {
		check(c.t, json.Unmarshal(reply.Result, result))
	}
}

// visit is what the browser made of a page.
type visit struct {
	Text string
	// Width is more than the window's if the page scrolls sideways.
	Width int
	// requests leaves out the one for the page itself.
	requests, console []string
}

func (c *chromium) open(path string, width int) visit {
	c.t.Helper()
	address := (&url.URL{Scheme: "file", Path: path}).String()
	c.call("Emulation.setDeviceMetricsOverride", parameters{"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false}, nil)
	c.events = nil
	c.call("Page.navigate", parameters{"url": address}, nil)
	const measure = `new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)))
		.then(() => ({Text: document.body.innerText, Width: document.documentElement.scrollWidth}))`
	for !c.sawLoad() {
		c.receive()
	}
	var evaluated struct{ Result struct{ Value visit } }
	c.call("Runtime.evaluate", parameters{"expression": measure, "awaitPromise": true, "returnByValue": true}, &evaluated)
	v := evaluated.Result.Value
	for _, event := range c.events {
		switch event.Method {
		case "Network.requestWillBeSent":
			var sent struct{ Request struct{ URL string } }
			check(c.t, json.Unmarshal(event.Params, &sent))
			if sent.Request.URL != address {
				v.requests = append(v.requests, sent.Request.URL)
			}
		case "Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown":
			v.console = append(v.console, string(event.Params))
		}
	}
	return v
}

// sawLoad reports whether a page has been navigated to and has then loaded.
func (c *chromium) sawLoad() bool {
	navigated := false
	for _, event := range c.events {
		navigated = navigated || event.Method == "Page.frameNavigated"
		if navigated && event.Method == "Page.loadEventFired" {
			return true
		}
	}
	return false
}
