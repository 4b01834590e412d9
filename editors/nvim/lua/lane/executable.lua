-- Finds a `lane` that pip installed in one of the project's Python environments.
local M = {}

local PATIENCE_MS = 5000

--- The server's command, unless the user has configured another. `choose` sets its program.
M.cmd = { 'lane', 'lsp' }

--- The environments that hold a `lane`, but that the user did not trust when asked. Each is asked about once.
M.untrusted = {}

--- What the program prints for `--version`, or nil if it is not a working `lane`.
function M.version(program)
  local started, process = pcall(vim.system, { program, '--version' }, { text = true, timeout = PATIENCE_MS })
  local version = started and process:wait().stdout or ''
  return version:find('^lane %d') and vim.trim(version) or nil
end

local function program_in(environment)
  for _, name in ipairs({ 'bin/lane', 'Scripts/lane.exe' }) do
    local program = vim.fs.joinpath(environment, name)
    if vim.fn.executable(program) == 1 then
      return program
    end
  end
end

--- A cloned project can bring any program as its `.venv/bin/lane`, so opening a file must not be enough to run it.
local function is_trusted(environment, program)
  if vim.uv.fs_realpath(vim.fn.exepath('lane')) == vim.uv.fs_realpath(program) then
    return true
  end
  if M.untrusted[environment] then
    return false
  end
  local answered, is_allowed = pcall(vim.secure.read, environment)
  if answered and is_allowed then
    return true
  end
  M.untrusted[environment] = true
  return false
end

local function in_active_environment()
  for _, variable in ipairs({ 'VIRTUAL_ENV', 'CONDA_PREFIX' }) do
    local environment = vim.env[variable]
    local program = environment and vim.fn.isabsolutepath(environment) == 1 and program_in(environment)
    if program and M.version(program) then
      return program
    end
  end
end

--- Looks from the buffer's folder up to the root of its repository.
local function in_project(buffer, markers)
  local path = vim.api.nvim_buf_get_name(buffer)
  local root = markers and vim.fs.root(buffer, markers)
  for folder in vim.fs.parents(path ~= '' and path or vim.fs.joinpath(vim.fn.getcwd(), 'unnamed')) do
    for _, name in ipairs({ '.venv', 'venv' }) do
      local environment = vim.fs.joinpath(folder, name)
      local program = program_in(environment)
      if program and is_trusted(environment, program) and M.version(program) then
        return program
      end
    end
    if folder == root then
      return
    end
  end
end

--- Picks the program for the server that this buffer is about to start.
function M.choose(buffer)
  local config = vim.lsp.config.lane
  local is_running = #vim.lsp.get_clients({ name = 'lane', _uninitialized = true }) > 0
  if config and config.cmd == M.cmd and not is_running then
    M.cmd[1] = in_active_environment() or in_project(buffer, config.root_markers) or 'lane'
  end
end

return M
