//! All else that is parsed: clients' events, a shell's script, git's transactions, settings files and stored names.

#![no_main]

use git_lease::clients::{self, claude, payload::Payload, settings};
use git_lease::model::Name;
use git_lease::repo::RefLine;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    claude::shell::evaluated(bytes);
    RefLine::parse(bytes);
    let name = Name::new(bytes);
    let stored = serde_json::to_string(&name).expect("any name can be stored");
    assert_eq!(serde_json::from_str::<Name>(&stored).ok(), Some(name));

    let Ok(text) = std::str::from_utf8(bytes) else { return };
    if let Ok(payload) = Payload::parse(text) {
        let event = payload.text("hook_event_name").unwrap_or_default();
        clients::ALL.into_iter().for_each(|client| _ = client.happening(&event, &payload));
    }
    let hook = serde_json::json!({ "command": "git-lease", "args": ["hook"] });
    let entries = serde_json::json!({ "hooks": { "Stop": [{ "hooks": [hook] }] } });
    if let Ok(once) = settings::with_entries(text, Some(&entries)) {
        assert_eq!(settings::with_entries(&once, Some(&entries)).ok().as_ref(), Some(&once));
        let [back, without] = [&once, text].map(|text| settings::with_entries(text, None).expect("it could be read"));
        // Only where the text has the guard's own mark may an empty pair of brackets stay or go.
        assert!(
            back == text || without != text || ["{ \n", "[ \n", "{ \r"].iter().any(|mark| text.contains(mark)),
            "{back:?}"
        );
    }
});
