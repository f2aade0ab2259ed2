'use strict';
// The browser behind every subscription: its keys, and the process that decrypts with them.

const { spawn } = require('node:child_process');
const crypto = require('node:crypto');
const path = require('node:path');
const readline = require('node:readline');

const PYTHON = path.join(__dirname, '../../../../.build/test-tools/bin/python');

class Browser {
  ecdh = crypto.createECDH('prime256v1');
  authSecret = crypto.randomBytes(16);
  keys = { p256dh: this.ecdh.generateKeys('base64url'), auth: this.authSecret.toString('base64url') };
  waiting = [];

  // Resolves to the text, or to null if the body cannot be decrypted.
  decrypt(body) {
    this.decrypter ??= this.startDecrypter();
    this.decrypter.stdin.write(`${body.toString('hex')}\n`);
    return new Promise((resolve) => this.waiting.push(resolve));
  }

  // It ends with its input, and so with the mock.
  startDecrypter() {
    const secrets = [this.ecdh.getPrivateKey('hex'), this.authSecret.toString('hex')];
    const child = spawn(PYTHON, [path.join(__dirname, '../decrypt.py'), ...secrets], { stdio: ['pipe', 'pipe', 'inherit'] });
    child.on('exit', () => { throw new Error('decrypt.py has ended. It needs the tools that Tests/run.sh installs.'); });
    readline.createInterface({ input: child.stdout })
      .on('line', (line) => this.waiting.shift()(line === '!' ? null : Buffer.from(line, 'hex')));
    return child;
  }
}

module.exports = { Browser };
