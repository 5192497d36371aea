"""An LSTM that tags each word. Try: dumpgraph samples/tagger.py:Tagger --input words=1x40:int64 --print"""

from torch import nn


class Tagger(nn.Module):
    def __init__(self, vocabulary=20_000, width=128, hidden=256, tags=17):
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, width)
        self.lstm = nn.LSTM(width, hidden, num_layers=2, batch_first=True, bidirectional=True)
        self.dropout = nn.Dropout(0.3)
        self.classifier = nn.Linear(2 * hidden, tags)

    def forward(self, words):
        states, _ = self.lstm(self.embedding(words))
        return self.classifier(self.dropout(states)).log_softmax(dim=-1)
