//! What a client tells the guard and what the guard answers, in no client's dialect.

use std::path::PathBuf;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Event {
    pub caller: Caller,
    /// Where the client believes the agent to be.
    pub cwd: PathBuf,
    /// Where the session started. Unlike `cwd`, it does not drift.
    pub project: Option<PathBuf>,
    /// The hook is installed for every repository that has not opted out.
    pub everywhere: bool,
    /// The client shows the model what the guard adds to this event.
    pub reaches_model: bool,
    pub reaches_user: bool,
    pub happening: Happening,
}

impl Event {
    /// One that the guard raises for itself, so that nobody reads the reply's notices.
    pub fn unheard(caller: Caller, cwd: PathBuf, happening: Happening) -> Self {
        Self { caller, cwd, project: None, everywhere: true, reaches_model: false, reaches_user: false, happening }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub client: String,
    /// The client's shells claim their calls as they start.
    pub claims: bool,
    pub session: String,
    /// The subagent or teammate, if it is not the main conversation.
    pub child: Option<String>,
    /// A name that a person gave it.
    pub label: Option<String>,
    pub teammate: bool,
    /// The client's process.
    pub pid: Option<u32>,
    /// That process may hold several conversations at once, so it does not tell which one acts.
    pub shares_process: bool,
    /// The client's record of how the child was started.
    pub origin: Option<Origin>,
}

/// How a child came to be.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// Absent if the main conversation started it.
    pub parent: Option<String>,
    pub isolated: bool,
}

#[derive(Clone, Debug)]
pub enum Happening {
    /// A session or child starts or resumes. One that is `continued` stays where it is bound, as after compaction.
    Start {
        continued: bool,
        cleared: bool,
    },
    Prompt,
    Before(ToolCall),
    After(ToolCall, Outcome),
    /// The turn is over.
    Stop,
    End {
        cleared: bool,
    },
}

#[derive(Clone, Debug)]
pub struct ToolCall {
    /// A digest that is the same before and after, and differs from those of the agent's other open calls.
    pub key: u64,
    pub tool: Tool,
    /// A directory that the call names to run in.
    pub dir: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub enum Tool {
    Shell {
        command: String,
        dialect: Dialect,
    },
    /// A shell whose language the guard does not read.
    Opaque,
    /// With `replaces`, the file's old content goes.
    Edit {
        path: PathBuf,
        replaces: bool,
    },
    /// Text in the `apply_patch` format.
    Patch(String),
    /// A relative `path` starts at the main checkout. If no worktree is there, the client makes one and `resets` a branch.
    Enter {
        path: PathBuf,
        resets: Option<String>,
    },
    Exit {
        removes: bool,
    },
    Spawn {
        isolated: bool,
    },
    StopTask(String),
    /// Any other tool. It counts only if `lease.mutatingTool` names it.
    Other {
        name: String,
        input: Value,
    },
}

/// The shell that runs a command. The two split words and expand globs differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Bash,
    Zsh,
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub failed: bool,
    /// The call goes on in the background.
    pub background: bool,
    /// The worktree that the tool says it entered, and the directory in which the hook itself runs.
    pub entered: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    /// Before a call, why it is refused. After one, why the model must not rely on its result.
    pub refusal: Option<String>,
    pub for_model: Vec<String>,
    pub for_user: Vec<String>,
}

impl Reply {
    pub fn refusing(reason: String) -> Self {
        Self { refusal: Some(reason), ..Self::default() }
    }

    /// The same reply, with each of its texts put through `reword`.
    pub fn map(self, reword: fn(String) -> String) -> Self {
        Self {
            refusal: self.refusal.map(reword),
            for_model: self.for_model.into_iter().map(reword).collect(),
            for_user: self.for_user.into_iter().map(reword).collect(),
        }
    }

    pub fn absorb(&mut self, other: Reply) {
        self.refusal = self.refusal.take().or(other.refusal);
        self.for_model.extend(other.for_model);
        self.for_user.extend(other.for_user);
    }
}
